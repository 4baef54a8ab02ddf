#include "metering.h"

#include "allocations.h"
#include "allocators.h"
#include "aside.h"
#include "diversions.h"
#include "linked_in.h"
#include "runtime/core/settings.h"
#include "runtime/count/instances.h"
#include "runtime/loader/dynamic.h"
#include "string_functions.h"
#include "work.h"

#include <gnu/lib-names.h>
#include <sys/single_threaded.h>

static enum { UNTRIED, REBOUND, DIVERTED } allocator;
static bool has_partial_allocator;

static struct span find_export(const char *name, const void *library)
{
    const struct link_map *map = library;
    struct dynamic dynamic = read_dynamic_entries(map->l_ld, map->l_addr);
    struct wanted_symbol wanted = want_symbol(name, NULL);

    wanted.wants_default = true;
    const Elf64_Sym *symbol = &dynamic.symbols[find_symbol(&dynamic, &wanted)];
    uint64_t start = dynamic.bias + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC
               ? (struct span){start, start + symbol->st_size}
               : (struct span){0};
}

/* One that lacks any of these can only be handing its work on. */
static bool is_whole_allocator(const struct link_map *library)
{
    return find_export("malloc", library).start && find_export("free", library).start &&
           find_export("calloc", library).start && find_export("realloc", library).start;
}

/* Once the program is under way it may have kept a function's address anywhere, so that has to
 * stay. */
static bool take_over_allocator(bool at_start_up)
{
    if (allocator != UNTRIED)
        return allocator == REBOUND || switch_diversions(true);
    allocator = DIVERTED;
    if (!__libc_single_threaded && !process.is_summoned)
        meters_doubt_strangers();
    const struct link_map *library = find_definer("malloc"), *libc = find_library(NULL, LIBC_SO);
    if (!library || !library->l_prev || !libc)
        return bind_linked_allocator();
    has_partial_allocator = !is_whole_allocator(library);
    library = has_partial_allocator ? libc : library;
    /* Rebinding finds the addresses that constructors have kept in glibc's blocks, but in no
     * other's. */
    if ((!at_start_up || library != libc) &&
        divert_allocator(loaded_object_at(find_export("malloc", library).start), library == libc,
                         find_export, library))
        return true;
    if (!at_start_up || has_diversions())
        return false;
    rebind(library, &allocator_functions);
    record_forwards(&allocator_functions);
    allocator = allocator_functions.list[0].original ? REBOUND : DIVERTED;
    return allocator == REBOUND;
}

static bool bind_allocator(bool at_start_up)
{
    bool is_bound = take_over_allocator(at_start_up);

    STORE(allocator_code, allocator_functions.list[0].original);
    return is_bound;
}

/* Such a tool's own work would be counted, and its reports would show our frames and our walks. */
static bool is_under_checker(void)
{
    return look_up_symbol("__interceptor_malloc") || look_up_symbol("_vgnU_freeres");
}

static bool bind_strings(bool at_start_up)
{
    static enum { UNBOUND, BOUND, BOUND_FOR_CALLS, REFUSED } strings;
    const struct link_map *library =
        strings == UNBOUND || strings == BOUND_FOR_CALLS ? find_library(NULL, LIBC_SO) : NULL;

    if (strings == BOUND_FOR_CALLS)
        rebind_calls(library, &string_functions);
    if (strings != UNBOUND)
        return strings != REFUSED;
    strings = REFUSED;
    if (is_under_checker())
        return false;
    if (library)
        (at_start_up ? rebind : rebind_calls)(library, &string_functions);
    if (library ? !can_measure_strings() : !bind_linked_strings())
        return false;
    record_forwards(&string_functions);
    strings = library && !at_start_up ? BOUND_FOR_CALLS : BOUND;
    return true;
}

void meter_library_work(bool at_start_up)
{
    if (!settings.counts_library_work || !bind_strings(at_start_up) || counts_work)
        return;
    bind_allocator(at_start_up);
    note_loss(LOSS_WITH_WORK, 1);
    STORE(counts_work, true);
}

void metering_begin(bool at_start_up)
{
    static uint64_t noted_in;
    bool sees_allocator = (settings.counts_heap || counts_work) && bind_allocator(at_start_up);

    if (settings.counts_heap)
        heap_find_clock();
    STORE(process.counts_heap, settings.counts_heap && sees_allocator);
    if (noted_in == arena->id)
        return;
    noted_in = arena->id;
    if (process.counts_heap)
        note_loss(LOSS_WITH_HEAP, 1);
    if (settings.counts_heap &&
        (!sees_allocator || has_partial_allocator || has_second_allocator()))
        note_loss(LOSS_ALLOCATOR, 1);
    if (counts_work)
        note_loss(LOSS_WITH_WORK, 1);
}

void metering_end(void)
{
    switch_diversions(false);
}
