#include "words.h"

#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *without_trailing_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return format_string("%.*s", (int)length, path);
}

char *escaped(const char *text, const char *specials)
{
    char *copy = allocate(2 * strlen(text) + 1, 1);

    for (char *end = copy; *text; *end++ = *text++)
        if (strchr(specials, *text))
            *end++ = '\\';
    return copy;
}

const char *quoted_for_shell(const char *text)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_";

    if (text[0] && !text[strspn(text, harmless)])
        return text;
    char *word = allocate(4 * strlen(text) + 3, 1);
    char *end = stpcpy(word, "'");
    for (; *text; text++)
        if (*text == '\'')
            end = stpcpy(end, "'\\''");
        else
            *end++ = *text;
    *end = '\'';
    return word;
}

char **split_search_path(const char *list)
{
    char *rest = list && list[0] ? checked(strdup(list)) : NULL;
    char **parts = allocate(rest ? strlen(rest) + 2 : 1, sizeof *parts);

    for (size_t i = 0; rest; i++)
        parts[i] = strsep(&rest, ":");
    return parts;
}

char *program_on_path(const char *name)
{
    for (char **folder = split_search_path(getenv("PATH")); *folder; folder++) {
        char *file = format_string("%s/%s", *folder, name);
        if (**folder == '/' && access(file, X_OK) == 0)
            return file;
        free(file);
    }
    return NULL;
}
