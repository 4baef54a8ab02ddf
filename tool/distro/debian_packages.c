#include "debian_packages.h"

#include "lib/base/text.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"
#include "tool/util/words.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The answer is "PACKAGE, PACKAGE: PATH", after lines on diversions, which start with other words.
 */
static const char *package_of(const char *path)
{
    const char *pattern = escaped(path, "\\*?[");
    struct table lines = split_text(command_output(WORDS("dpkg-query", "--search", pattern)), "\n");

    EACH (const char *, line, &lines) {
        size_t length = strcspn(*line, " ");
        if (length > 1 && strchr(":,", (*line)[length - 1]))
            return format_string("%.*s", (int)length - 1, *line);
    }
    return NULL;
}

const char *source_package_of(const char *path)
{
    const char *real = realpath(path, NULL);
    const char *package = real ? package_of(real) : NULL;

    /* Where /lib is a link to /usr/lib, dpkg may know a file by its name under the link. */
    if (real && !package && has_prefix(real, "/usr/"))
        package = package_of(real + strlen("/usr"));
    if (!package)
        return NULL;
    struct table sources = split_text(
        command_output(WORDS("dpkg-query", "--show", "--showformat=${source:Package}\n", package)),
        "\n");
    return all_words(&sources)[0];
}

bool must_stay_plain(const char *source)
{
    return strcmp(source, "glibc") == 0 || fnmatch("gcc-[0-9]*", source, 0) == 0;
}

bool is_toolchain_library(const char *path)
{
    static const char *const names[] = {"libc.so", "libm.so", "ld-linux", "libstdc++.so",
                                        "libgcc_s.so"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (has_prefix(base_name(path), names[i]))
            return true;
    return false;
}
