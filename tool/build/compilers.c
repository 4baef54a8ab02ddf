#include "compilers.h"

#include "arctally-version.h"
#include "lib/base/text.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"
#include "tool/util/words.h"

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
    char magic[4];
    int fd = access(path, X_OK) == 0 ? open_at(AT_FDCWD, path, O_RDONLY) : -1;
    bool is_read = fd >= 0 && read_exactly(fd, magic, sizeof magic, 0) == 0;

    close_file(fd);
    return is_read && memcmp(magic, "\177ELF", sizeof magic) == 0;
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

char *ask_driver(const char *driver, const char *option)
{
    return command_output((const char *[]){driver, option, NULL});
}

static const struct gcc *identify(const struct table *known, const char *file)
{
    EACH (const struct driver, driver, known)
        if (strcmp(driver->file, file) == 0)
            return driver->gcc;

    char *library = ask_driver(file, "-print-libgcc-file-name");
    if (!library)
        return NULL;
    const char *home = dirname(library);
    EACH (const struct driver, driver, known)
        if (home[0] == '/' && strcmp(driver->gcc->home, home) == 0)
            return driver->gcc;

    const char *target = ask_driver(file, "-dumpmachine");
    const char *short_version = ask_driver(file, "-dumpversion");
    const char *version = ask_driver(file, "-dumpfullversion"); /* since GCC 7 */
    if (!target || !short_version)
        return NULL;
    struct gcc *gcc = allocate(1, sizeof *gcc);
    *gcc = (struct gcc){file, target, version ? version : short_version,
                        format_string("%s/%s", target, short_version), home};
    return gcc;
}

static void consider(struct table *compilers, const char *path)
{
    const char *file = path[0] == '/' ? realpath(path, NULL) : NULL;
    if (!file || !is_driver_name(base_name(file)) || !is_program(file))
        return;

    const struct gcc *gcc = identify(compilers, file);
    if (gcc)
        add_record(compilers, &(struct driver){path, file, gcc, gcc->driver == file});
}

static void search_directory(struct table *compilers, const char *directory)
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

struct table find_compilers(void)
{
    static struct zone zone;
    struct table compilers = LIST(&zone, struct driver);

    for (char **directory = split_search_path(getenv("PATH")); *directory; directory++)
        search_directory(&compilers, *directory);
    for (size_t i = 0; i < COUNT_OF(compiler_variables); i++) {
        struct table words = split_text(getenv(compiler_variables[i]), " ");
        EACH (const char *, word, &words)
            consider(&compilers, *word);
    }
    consider(&compilers, CONFIGURED_COMPILER);
    return compilers;
}
