#include "lent_environment.h"

#include "environment.h"
#include "lib/base/guest.h"

#include <unistd.h>

static const char *lent_entry;
static char **latest_copy;
static char **displaced; /* what `environ` was, while it is a copy */

void lend_variable(const char *entry)
{
    STORE(lent_entry, entry);
    take_back_environment();
}

static bool is_copy_of(char *const *copy, char *const *entries)
{
    for (; *entries; entries++, copy++)
        if (*copy != *entries)
            return false;
    return copy[0] && !copy[1];
}

static const char *last_entry(char *const *copy)
{
    while (copy[1])
        copy++;
    return *copy;
}

/* A program that started under a filter can't learn of it, and so is left to the keeper. */
char **with_lent_variable(char **entries)
{
    const char *entry = LOAD(lent_entry);
    char **copy = LOAD(latest_copy);

    if (!entry || !entries || entries != environ || guard_newest() ||
        variable_in(entries, "ARCTALLY_DIR"))
        return entries;
    if (!copy || !is_copy_of(copy, entries) || last_entry(copy) != entry)
        STORE(latest_copy, copy = with_variable(entries, "ARCTALLY_DIR", entry));
    return copy ? copy : entries;
}

void lend_environment(void)
{
    char **entries = LOAD(environ);
    char **copy = with_lent_variable(entries);

    if (copy != entries && COMPARE_AND_SWAP(environ, entries, copy))
        STORE(displaced, entries);
}

/* A copy that another thread has changed meanwhile has to stay. */
void take_back_environment(void)
{
    char **entries = __atomic_exchange_n(&displaced, NULL, __ATOMIC_ACQ_REL);
    char **copy = LOAD(latest_copy);

    if (entries && LOAD(environ) == copy && is_copy_of(copy, entries))
        COMPARE_AND_SWAP(environ, copy, entries);
}
