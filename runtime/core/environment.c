#include "environment.h"

#include "lib/base/guest.h"
#include "lib/base/text.h"
#include "summons.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static bool sets(const char *entry, const char *name)
{
    return has_prefix(entry, name) && entry[strlen(name)] == '=';
}

static char **find_variable(char **entries, const char *name)
{
    for (char **entry = entries; entry && *entry; entry++)
        if (sets(*entry, name))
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
    /* That thread may have come from the middle of setenv. */
    if (is_serving()) {
        for (const char *entry = summons.wish.environment; *entry; entry += strlen(entry) + 1)
            if (sets(entry, name))
                return entry + strlen(name) + 1;
        return NULL;
    }
    return getauxval(AT_SECURE) ? NULL : variable_in(environ, name);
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
