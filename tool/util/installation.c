#include "installation.h"

#include "arctally-version.h"
#include "lib/base/text.h"
#include "lib/describe/decode.h"
#include "lib/layout/abi.h"
#include "memory.h"
#include "message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* It tries the configured layout first, and then that of the build tree, which is always the same.
 */
static char *find_library_directory(char **expected)
{
    const char *self = realpath("/proc/self/exe", NULL);
    int folder = self ? (int)(base_name(self) - self) : 0;

    *expected = format_string("%.*s" LIBRARY_FROM_BINARY, folder, self ? self : "");
    char *directory = self ? realpath(*expected, NULL) : NULL;
    return directory || !self ? directory
                              : realpath(format_string("%.*s../lib/arctally", folder, self), NULL);
}

const char *installed_runtime_path(void)
{
    static const char *path;
    char *expected = NULL;

    if (!path) {
        const char *directory = find_library_directory(&expected);
        path = format_string("%s/" NATIVE_TARGET "/" ARCTALLY_RUNTIME_NAME,
                             directory ? directory : expected);
    }
    return path;
}

const char *library_directory(void)
{
    char *expected = NULL;
    char *directory = find_library_directory(&expected);

    if (!directory)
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
