#include "installation.h"

#include "arctally-version.h"
#include "lib/base/text.h"
#include "memory.h"
#include "message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* It tries the configured layout first, and then that of the build tree, which is always the same.
 */
const char *library_directory(void)
{
    const char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        die("/proc/self/exe: %s", strerror(errno));
    int folder = (int)(base_name(self) - self);
    char *expected = format_string("%.*s" LIBRARY_FROM_BINARY, folder, self);
    char *directory = realpath(expected, NULL);
    if (!directory &&
        !(directory = realpath(format_string("%.*s../lib/arctally", folder, self), NULL)))
        die("%s: the plugin is not installed there; run 'make install'", expected);
    if (strpbrk(directory, " \t\n"))
        die("%s: flags can't carry a path with blanks; install arctally under another prefix",
            directory);
    return directory;
}

static char *target_directory(const char *target)
{
    return format_string("%s/%.*s", library_directory(), (int)strcspn(target, "-/"), target);
}

char *installed_specs_path(const char *target, bool is_dormant)
{
    return format_string("%s/%s.specs", target_directory(target),
                         is_dormant ? "arctally-dormant" : "arctally");
}

bool has_plugin_for(const char *target, const char *gcc_version)
{
    return access(format_string("%s/gcc-%s.so", target_directory(target), gcc_version), R_OK) == 0;
}
