#include "environment.h"

#include "lib/base/guest.h"
#include "lib/base/text.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

static char **find_variable(const char *name)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (has_prefix(*entry, name) && (*entry)[strlen(name)] == '=')
            return entry;
    return NULL;
}

const char *variable(const char *name)
{
    char **entry = find_variable(name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

void export_variable(const char *name, const char *entry)
{
    char **existing = find_variable(name);
    if (existing) {
        STORE(*existing, (char *)entry);
        return;
    }

    size_t count = 0;
    while (environ && environ[count])
        count++;
    /* Some programs look for the auxiliary vector after the end; they find an empty one. */
    char **entries = take_memory((count + 2) * sizeof *entries + sizeof(Elf64_auxv_t));
    if (!entries)
        return;
    for (size_t i = 0; i < count; i++)
        entries[i] = environ[i];
    entries[count] = (char *)entry;
    STORE(environ, entries);
}
