#include "threads.h"

#include "runtime/core/gate.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/thread.h"
#include "runtime/count/blocks.h"
#include "runtime/count/modules.h"
#include "runtime/count/target_cache.h"
#include "runtime/time/sampler.h"

static void give_up(void)
{
    thread.has_given_up = true;
    note_loss(LOSS_SHARED_COUNTERS, 1);
}

/* A child of vfork runs on its parent's thread-local storage, and must leave nothing in it. */
static bool is_borrowed_thread(void)
{
    if (is_own_process())
        return false;
    long tid = SYSCALL(gettid, 0);
    return tid < 0 || tid == SYSCALL(getpid, 0);
}

/* Signals must be blocked. Returns those that the thread has to unblock. */
static uint64_t take_lane(void)
{
    bool was_orphaned = false;

    guard_meet_thread();
    if (thread.lane || thread.has_given_up) /* a signal handler has come first */
        return 0;
    struct arena_lane *lane = lane_acquire(&was_orphaned);
    if (!lane) {
        give_up();
        return 0;
    }
    if (was_orphaned)
        graph_chain_doubt(lane, 0, UINT64_MAX);
    process_enrol(lane);
    thread.table = arena_at(lane->graph_table);
    thread.lane = lane;
    return sampler_start_thread(lane);
}

static bool may_take_lane(void)
{
    if (thread.has_given_up)
        return false;
    ask_for_trust();
    return !is_borrowed_thread();
}

struct arena_lane *thread_lane(void)
{
    if (!thread.lane && may_take_lane()) {
        uint64_t mask = block_signals();
        restore_signals(mask & ~take_lane());
    }
    return thread.lane;
}

static void set_local_delta(const struct arctally_module *module, int64_t delta)
{
    if (LOAD(module->local_slot))
        STORE(*(int64_t *)((char *)__builtin_thread_pointer() + module->local_slot), delta);
}

void thread_forget_local_delta(const struct arctally_module *module)
{
    set_local_delta(module, 0);
}

/* The executable's hooks copy the delta themselves at an entry. This serves where a thread's delta
   changes in the middle of a function, or a fiber resumes one in another thread. */
static void update_local_delta(void)
{
    const struct attachment *attachment = LOAD(process.executable->attachment);

    for (size_t i = 0; attachment && descriptor_at(attachment, i); i++)
        set_local_delta(descriptor_at(attachment, i),
                        thread.segments[attachment->instance->segment].delta);
}

/* Signals must be blocked. */
static void enter_segment(size_t segment)
{
    if (!thread.lane || thread.has_given_up || thread.segments[segment].delta)
        return;
    thread.segments[segment].delta = block_delta(thread.lane, segment);
    if (!thread.segments[segment].delta)
        give_up();
    update_local_delta();
}

bool thread_begin_work(uint64_t *mask)
{
    if (gate_is_closed() || (!thread.lane && !may_take_lane()))
        return false;
    *mask = block_signals();
    if (!gate_enter()) {
        restore_signals(*mask);
        return false;
    }
    if (!thread.lane)
        *mask &= ~take_lane();
    return true;
}

void thread_end_work(uint64_t mask)
{
    gate_leave();
    restore_signals(mask);
}

int64_t thread_enter(size_t segment)
{
    uint64_t mask = 0;

    if (!thread.has_given_up && !thread.segments[segment].delta && thread_begin_work(&mask)) {
        enter_segment(segment);
        thread_end_work(mask);
    }
    return gate_is_closed() ? 0 : thread.segments[segment].delta;
}

int64_t thread_enter_module(const struct arctally_module *module)
{
    return thread_enter(((const struct attachment *)module->runtime_data)->instance->segment);
}

void thread_enter_all(void)
{
    for (uint32_t segment = 0; segment < ARENA_SEGMENTS; segment++)
        if (LOAD(arena->segments[segment].used))
            thread_enter(segment);
    update_local_delta();
}

void thread_add_arc(struct indirect_call call, uint64_t count)
{
    struct arena_lane *lane = thread_lane();
    if (!lane || !graph_chain_add(lane, &thread.table, call, count))
        note_loss(LOSS_INDIRECT_CALLS, count);
}

void count_indirect_call(uint64_t site, uint64_t target)
{
    struct indirect_call call = {site, target};
    uint64_t count = graph_chain_bump(thread.lane, thread.table, call);
    uint64_t mask = 0;

    if (!thread.table && thread_begin_work(&mask)) {
        thread_add_arc(call, 1);
        thread_end_work(mask);
        return;
    }
    if ((count && count != ARCTALLY_CALLS_BEFORE_CACHING + 1) || !gate_enter())
        return;
    if (count)
        offer_target(site, target);
    else
        thread_add_arc(call, 1);
    gate_leave();
}

void thread_continue_in_child(void)
{
    void *sampler_memory = thread.sampler_memory;
    stack_t program_stack = thread.program_stack;
    bool thinks_tick_blocked = thread.thinks_tick_blocked;
    uint32_t entered = 0;

    for (size_t segment = 0; segment < thread_segment_count(); segment++)
        entered |= (uint32_t)(thread.segments[segment].delta != 0) << segment;
    thread_clear();
    thread.sampler_memory = sampler_memory;
    thread.program_stack = program_stack;
    thread.thinks_tick_blocked = thinks_tick_blocked;
    take_lane();
    for (size_t segment = 0; segment < ARENA_SEGMENTS; segment++)
        if (entered >> segment & 1)
            enter_segment(segment);
    update_local_delta();
}
