#include "metering.h"

#include "allocations.h"
#include "allocators.h"
#include "runtime/core/settings.h"
#include "runtime/count/instances.h"
#include "runtime/loader/dynamic.h"
#include "string_functions.h"
#include "work.h"

#include <gnu/lib-names.h>

static bool is_bound(const struct rebinding_set *set)
{
    return set->list[0].original != 0;
}

static bool bind(const struct link_map *library, struct rebinding_set *set)
{
    /* The executable calls its own functions through no slot. */
    if (!is_bound(set) && library && library->l_prev) {
        rebind(library, set);
        record_forwards(set);
    }
    return is_bound(set);
}

static bool bind_allocator(void)
{
    allocator_functions.is_for_loader_too = settings.counts_heap;
    return bind(find_definer("malloc"), &allocator_functions);
}

void meter_library_work(void)
{
    /* A sanitizer's own work would be counted, and its reports would show our frames. */
    if (counts_work || look_up_symbol("__interceptor_malloc") ||
        !bind(find_library(NULL, LIBC_SO), &string_functions))
        return;
    bind_allocator();
    note_loss(LOSS_WITH_WORK, 1);
    STORE(counts_work, true);
}

void metering_begin(void)
{
    static uint64_t noted_in;

    STORE(process.counts_heap, settings.counts_heap && bind_allocator());
    if (noted_in == arena->id)
        return;
    noted_in = arena->id;
    if (settings.counts_heap)
        note_loss(process.counts_heap ? LOSS_WITH_HEAP : LOSS_ALLOCATOR, 1);
    if (counts_work)
        note_loss(LOSS_WITH_WORK, 1);
}
