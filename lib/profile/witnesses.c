#include "witnesses.h"

/* From the first byte of a direct call to its last, on any architecture. */
enum { SHORTEST_CALL = 3, LONGEST_CALL = 5 };

struct witnesses witnesses_of_site(const struct description *description, uint64_t address)
{
    const struct module_site *site =
        find_at_or_before(description->sites, description->site_count, sizeof *site, address);

    if (!site || (site->kind != SITE_DIRECT && site->kind != SITE_IMPORT) ||
        site->counter == NO_INDEX || (site->flags & SITE_TAIL_CALL) ||
        address - site->address < SHORTEST_CALL || address - site->address > LONGEST_CALL)
        return (struct witnesses){0};
    return (struct witnesses){1, {site->counter}};
}

struct witnesses witnesses_of_entry(const struct description *description,
                                    const struct module_function *function)
{
    struct witnesses found = {0};

    if (function->counter != NO_INDEX)
        return (struct witnesses){1, {function->counter}};
    /* Its address is never taken, so it has been reached by a tail call. */
    for (size_t i = 0; i < description->site_count; i++) {
        const struct module_site *site = &description->sites[i];
        if (site->kind != SITE_DIRECT || site->target_address != function->address ||
            !(site->flags & SITE_TAIL_CALL))
            continue;
        if (site->counter == NO_INDEX || found.count == MOST_WITNESSES)
            return (struct witnesses){0};
        found.counters[found.count++] = site->counter;
    }
    return found;
}
