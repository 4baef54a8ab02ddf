#include "metering.h"

#include "allocations.h"
#include "allocators.h"
#include "linked_in.h"
#include "runtime/core/settings.h"
#include "runtime/count/instances.h"
#include "runtime/loader/dynamic.h"
#include "string_functions.h"
#include "work.h"

#include <gnu/lib-names.h>

/* Only the first call does anything. */
static bool bind_allocator(void)
{
    static bool was_tried, is_bound;

    if (was_tried)
        return is_bound;
    was_tried = true;
    const struct link_map *library = find_definer("malloc");
    if (!library || !library->l_prev)
        return is_bound = bind_linked_allocator();
    allocator_functions.is_for_loader_too = settings.counts_heap;
    rebind(library, &allocator_functions);
    record_forwards(&allocator_functions);
    return is_bound = allocator_functions.list[0].original != 0;
}

void meter_library_work(void)
{
    static bool was_tried;

    /* A sanitizer's own work would be counted, and its reports would show our frames. */
    if (was_tried || !settings.counts_library_work || look_up_symbol("__interceptor_malloc"))
        return;
    was_tried = true;
    const struct link_map *library = find_library(NULL, LIBC_SO);
    if (library)
        rebind(library, &string_functions);
    if (library ? !can_measure_strings() : !bind_linked_strings())
        return;
    record_forwards(&string_functions);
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
    if (process.counts_heap)
        note_loss(LOSS_WITH_HEAP, 1);
    if (settings.counts_heap && (!process.counts_heap || has_second_allocator()))
        note_loss(LOSS_ALLOCATOR, 1);
    if (counts_work)
        note_loss(LOSS_WITH_WORK, 1);
}
