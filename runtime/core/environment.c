#include "environment.h"

#include "lib/base/guest.h"
#include "lib/base/text.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

static char **find_variable(char **entries, const char *name)
{
    for (char **entry = entries; entry && *entry; entry++)
        if (has_prefix(*entry, name) && (*entry)[strlen(name)] == '=')
            return entry;
    return NULL;
}

const char *variable_in(char *const *entries, const char *name)
{
    char **entry = find_variable((char **)entries, name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

const char *variable(const char *name)
{
    return variable_in(environ, name);
}

char **with_variable(char *const *entries, const char *name, const char *entry)
{
    size_t count = 0;

    while (entries && entries[count])
        count++;
    /* Some programs look for the auxiliary vector after the end; they find an empty one. */
    char **copy = take_memory((count + 2) * sizeof *copy + sizeof(Elf64_auxv_t));
    if (!copy)
        return NULL;
    for (size_t i = 0; i < count; i++)
        copy[i] = entries[i];
    char **existing = find_variable(copy, name);
    *(existing ? existing : &copy[count]) = (char *)entry;
    return copy;
}

void export_variable(const char *name, const char *entry)
{
    char **existing = find_variable(environ, name);
    char **entries = existing ? NULL : with_variable(environ, name, entry);

    if (existing)
        STORE(*existing, (char *)entry);
    else if (entries)
        STORE(environ, entries);
}

bool is_environment_empty(void)
{
    return !environ || !*environ;
}
