#include "installation.h"

#include "arctally-version.h"
#include "lib/base/text.h"
#include "lib/describe/decode.h"
#include "lib/layout/abi.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_installed;

/* It tries the configured layout first, and then that of the build tree, which is always the same.
 */
const char *library_directory(void)
{
    static const char *directory;

    if (directory)
        return directory;
    const char *self = realpath("/proc/self/exe", NULL);
    int folder = self ? (int)(base_name(self) - self) : 0;
    const char *expected = format_string("%.*s" LIBRARY_FROM_BINARY, folder, self ? self : "");
    const char *found = self ? realpath(expected, NULL) : NULL;

    if (self && !found)
        found = realpath(format_string("%.*s../lib/arctally", folder, self), NULL);
    is_installed = found != NULL;
    return directory = found ? found : expected;
}

bool check_installation(struct failure *failure)
{
    const char *directory = library_directory();

    if (!is_installed)
        return fail(failure, "%s: the plugin is not installed there; run 'make install'",
                    directory);
    return !strpbrk(directory, " \t\n") ||
           fail(failure,
                "%s: flags can't carry a path with blanks; install arctally under another prefix",
                directory);
}

const char *installed_runtime_path(void)
{
    static const char *path;

    if (!path)
        path = format_string("%s/" NATIVE_TARGET "/" ARCTALLY_RUNTIME_NAME, library_directory());
    return path;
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
