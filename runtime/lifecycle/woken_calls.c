#include "woken_calls.h"

#include "fork.h"
#include "runtime/arch/stubs.h"
#include "runtime/core/process.h"
#include "runtime/core/thread.h"
#include "threads.h"

uint64_t thread_block(uint32_t segment)
{
    /* The program's own handlers run in a child before the fork's notice ends. */
    if (thread.is_forking && !is_own_process())
        fork_continue_in_child(false);

    int64_t delta = thread.segments[segment].delta;
    delta = delta ? delta : thread_enter(segment);
    uint64_t block = (uintptr_t)arena_at(arena->segments[segment].common) + (uint64_t)delta;
    if (delta && !thread.is_forking)
        thread.segments[segment].block = block;
    return block;
}

static void bump(const struct attachment *attachment, uint32_t counter)
{
    const struct arena_instance *instance = attachment->instance;

    if (counter != NO_INDEX)
        add_unsplit((uint64_t *)(thread_block(instance->segment) + instance->offset) + counter, 1);
}

/* A call with a pad of its own would have come to the door from there. */
static void count_direct_call(const struct attachment *callee, uint64_t return_address)
{
    enum { LONGEST_FILLED_CALL = 24 };
    const struct object *object = object_at(return_address - 1);
    const struct attachment *caller = object ? LOAD(object->attachment) : NULL;
    if (!caller || (caller != callee && callee->was_woken_alone))
        return;

    const struct description *description = caller->description;
    uint64_t end = return_address - object->image.bias;
    const struct module_site *site =
        find_at_or_before(description->sites, description->site_count, sizeof *site, end - 1);
    if (site && end - site->address <= LONGEST_FILLED_CALL &&
        (site->kind == SITE_DIRECT || site->kind == SITE_IMPORT) &&
        !(site->flags & (SITE_HAS_PAD | SITE_TAIL_CALL)))
        bump(caller, site->counter);
}

void count_arrival(const struct attachment *attachment, const uint64_t *saved)
{
    const struct description *description = attachment->description;
    uint64_t end = saved[SAVED_PAD_END] - attachment->object->image.bias;
    const struct module_pad *pad =
        find_exactly(description->pads, description->pad_count, sizeof *pad, end - PAD_SIZE);
    uint64_t flags = pad ? pad->flags : 0;
    const struct module_function *function = function_containing(description, end - PAD_SIZE);
    const struct module_site *site = site_at(description, end);

    /* Its time counts from here, though it may make no call for long. */
    thread_block(attachment->instance->segment);
    if (flags & PAD_AT_ENTRY)
        count_direct_call(attachment, place_address(saved[SAVED_RETURN_ADDRESS]));
    if (flags == (PAD_AT_ENTRY | PAD_COUNTS) && function)
        bump(attachment, function->counter);
    else if (flags == PAD_COUNTS && site && (site->flags & SITE_TARGET_IN_REGISTER))
        count_indirect_call(saved[SAVED_PAD_END], saved[site->flags >> SITE_REGISTER_SHIFT & 15]);
    else if (flags == PAD_COUNTS && site)
        bump(attachment, site->counter);
}
