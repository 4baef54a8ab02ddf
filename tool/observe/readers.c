#include "readers.h"

#include "tool/findings/lock_takers.h"
#include "tool/record/tracee.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"

#include <string.h>

struct code {
    const struct traced_module *module;
    const struct description *description;
};

/* What is known of a function, or of a call in one. */
struct note {
    const struct traced_module *module;
    uint64_t address;
    bool is_known;
    unsigned value;
};

static struct note *note_at(struct table *notes, const struct code *code, uint64_t address)
{
    return record_for(notes, &(struct note){.module = code->module, .address = address});
}

/* Only read locks count as taken. */
static unsigned effect_of_symbol(const char *symbol)
{
    unsigned effect = lock_effect_of_plain(symbol);
    return strstr(symbol, "rwlock") && (effect == GIVES_LOCK || strstr(symbol, "rdlock")) ? effect
                                                                                          : 0;
}

static const struct module_site *first_site_from(const struct description *description,
                                                 uint64_t address)
{
    const struct module_site *before =
        find_at_or_before(description->sites, description->site_count, sizeof *before, address - 1);
    return before ? before + 1 : description->sites;
}

// NOLINTNEXTLINE(misc-no-recursion): it follows the call graph, to a bounded depth
static unsigned effect_of_call(const struct code *code, const struct module_site *site,
                               unsigned depth)
{
    LASTING_TABLE(notes, struct note, is_known);
    const struct description *description = code->description;

    if (site->kind == SITE_IMPORT)
        return effect_of_symbol(description->strings +
                                description->imports[site->import_index].name);
    const struct module_function *callee =
        site->kind == SITE_DIRECT ? function_containing(description, site->target_address) : NULL;
    if (!callee || depth == DEEPEST_LOCK_SEARCH)
        return 0;
    const char *symbol = description->strings + callee->name;
    if (!is_instrumented(callee))
        return effect_of_symbol(symbol);
    struct note *note = note_at(&notes, code, callee->address);
    if (note->is_known)
        return note->value;
    note->is_known = true;

    unsigned effect = 0;
    const struct module_site *end = first_site_from(description, callee->address + callee->size);
    for (site = first_site_from(description, callee->address); site < end; site++)
        effect |= effect_of_call(code, site, depth + 1);
    effect = lock_effect_on_caller(effect, is_std_symbol(symbol));
    return note_at(&notes, code, callee->address)->value = effect;
}

/* The order of the code stands in for that of its execution. */
static enum reading reading_in(const struct code *code, const struct module_function *function,
                               uint64_t address)
{
    const struct description *description = code->description;
    const struct module_site *end =
        first_site_from(description, function->address + function->size);
    unsigned all = 0, latest = 0;

    for (const struct module_site *site = first_site_from(description, function->address);
         site < end; site++) {
        unsigned effect = effect_of_call(code, site, 0);
        all |= effect;
        if (effect && site->address + LONGEST_DIRECT_CALL <= address)
            latest = effect;
    }
    return latest & TAKES_LOCK ? BETWEEN_LOCK_AND_UNLOCK
           : all & TAKES_LOCK  ? IN_READING_FUNCTION
                               : NOT_READING;
}

enum reading reading_of_stack(const struct code_map *map, const struct blocked_stack *stack,
                              int directory)
{
    LASTING_TABLE(notes, struct note, is_known);
    enum reading best = NOT_READING;

    for (size_t i = 0; i < stack->depth; i++) {
        const struct code_range *range = code_map_find(map, stack->addresses[i]);
        if (!range)
            continue;
        uint64_t address = stack->addresses[i] - range->bias;
        struct code code = {range->module, stored_description(range->module, directory)};
        const struct module_function *function = function_containing(code.description, address);
        if (!is_instrumented(function))
            continue;
        struct note *note = note_at(&notes, &code, address);
        if (!note->is_known)
            note->value = reading_in(&code, function, address);
        note->is_known = true;
        best = max_of(best, (enum reading)note->value);
    }
    return best;
}
