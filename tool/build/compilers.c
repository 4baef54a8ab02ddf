#include "compilers.h"

#include "arctally-version.h"
#include "lib/base/text.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/search_path.h"

#include <dirent.h>
#include <libgen.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const compiler_variables[3] = {"CC", "CXX", "FC"};

/* Wrappers such as ccache, distcc and musl-gcc stand in for a driver, and call it in the end. */
static bool is_program(const char *path)
{
    char magic[4] = "";
    FILE *file = access(path, X_OK) == 0 ? fopen(path, "re") : NULL;

    if (!file)
        return false;
    size_t size = fread(magic, 1, sizeof magic, file);
    fclose(file);
    return size == sizeof magic && memcmp(magic, "\177ELF", sizeof magic) == 0;
}

static bool is_driver_name(const char *name)
{
    static regex_t pattern;
    static bool is_compiled;

    if (!is_compiled &&
        regcomp(&pattern, "(^|-)(cc|c\\+\\+|gcc|g\\+\\+|gfortran|f77|f95)(-?[0-9.]+)?$",
                REG_EXTENDED | REG_NOSUB) != 0)
        checked(NULL);
    is_compiled = true;
    return regexec(&pattern, name, 0, NULL, 0) == 0;
}

static char *ask(const char *driver, const char *option)
{
    return command_output((const char *[]){driver, option, NULL});
}

static const struct gcc *identify(const struct compilers *known, const char *file)
{
    for (size_t i = 0; i < known->count; i++)
        if (strcmp(known->drivers[i].file, file) == 0)
            return known->drivers[i].gcc;

    char *library = ask(file, "-print-libgcc-file-name");
    if (!library)
        return NULL;
    const char *home = dirname(library);
    for (size_t i = 0; i < known->count; i++)
        if (home[0] == '/' && strcmp(known->drivers[i].gcc->home, home) == 0)
            return known->drivers[i].gcc;

    const char *target = ask(file, "-dumpmachine");
    const char *short_version = ask(file, "-dumpversion");
    const char *version = ask(file, "-dumpfullversion"); /* since GCC 7 */
    if (!target || !short_version)
        return NULL;
    struct gcc *gcc = allocate(1, sizeof *gcc);
    *gcc = (struct gcc){file, target, version ? version : short_version,
                        format_string("%s/%s", target, short_version), home};
    return gcc;
}

static void consider(struct compilers *compilers, const char *path)
{
    const char *file = path[0] == '/' ? realpath(path, NULL) : NULL;
    if (!file || !is_driver_name(base_name(file)) || !is_program(file))
        return;

    const struct gcc *gcc = identify(compilers, file);
    if (!gcc)
        return;
    compilers->drivers =
        checked(reallocarray(compilers->drivers, compilers->count + 1, sizeof(struct driver)));
    compilers->drivers[compilers->count++] = (struct driver){path, file, gcc};
}

static void search_directory(struct compilers *compilers, const char *directory)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, NULL);

    for (int i = 0; i < count; i++) {
        if (is_driver_name(entries[i]->d_name))
            consider(compilers, format_string("%s/%s", directory, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
}

struct compilers find_compilers(void)
{
    struct compilers compilers = {0};

    for (char **directory = split_search_path(getenv("PATH")); *directory; directory++)
        search_directory(&compilers, *directory);
    for (size_t i = 0; i < COUNT_OF(compiler_variables); i++) {
        const char *value = getenv(compiler_variables[i]);
        char *rest = value ? checked(strdup(value)) : NULL;
        while (rest)
            consider(&compilers, strsep(&rest, " "));
    }
    consider(&compilers, CONFIGURED_COMPILER);
    return compilers;
}
