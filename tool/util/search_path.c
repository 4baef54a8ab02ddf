#include "search_path.h"

#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
