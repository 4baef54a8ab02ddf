#include "fork.h"

#include "runtime/control/regions.h"
#include "runtime/core/gate.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/runtime_lock.h"
#include "runtime/core/settings.h"
#include "runtime/core/thread.h"
#include "runtime/time/cpu_time.h"
#include "runtime/time/sampler.h"
#include "runtime/time/sampler_memory.h"
#include "threads.h"

/* pthread_atfork would drop the handler when the runtime's destructors run. */
int register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                    void *module) __asm__("__register_atfork");

/* Counts the child before it exists, so that the arena is not taken for dead if the parent ends
 * first. */
bool fork_announce(void)
{
    if (thread.is_forking)
        return false;
    await_server();
    if (process.is_summoned && gate_enter()) {
        thread_lane(); /* so that the child inherits the keeper's trust */
        gate_leave();
    }
    thread.is_forking = true;
    for (size_t i = 0; process.lacks_fork_handlers && i < thread_segment_count(); i++)
        thread.segments[i].block = 0;
    thread.fork_arena = summons.is_dismissed ? 0 : (uint32_t)arena->id;
    process_state_before_fork();
    if (thread.fork_arena) {
        STORE(arena->forked_ns, clock_ns(CLOCK_REALTIME));
        FETCH_ADD(arena->forks, 1);
    }
    return true;
}

static void end_expectation(uint32_t fork_arena)
{
    if (fork_arena && fork_arena == (uint32_t)arena->id && !process.is_asleep)
        FETCH_ADD(arena->forks, -1);
}

void fork_continue_in_parent(bool has_failed)
{
    thread.is_forking = false;
    if (has_failed)
        end_expectation(thread.fork_arena);
}

/* It has no part in the arena, which may still be its parent's file. */
static void stay_asleep(void)
{
    sampler_forget_parent();
    thread_clear();
    process_state_give(SWITCH_STOPPED);
    process.number = NO_PROCESS;
    summons.pid = process.pid = 0;
    summons.is_started = false;
}

static void become_child(void *unused)
{
    uint32_t fork_arena = thread.fork_arena;

    (void)unused;
    summons.door = (struct arctally_door){0};
    if (summons.server) { /* the runtime is half changed, and stays locked */
        gate_forget_parent(true);
        thread_clear();
        return;
    }
    process_state_forget_parent();
    gate_forget_parent(summons.is_dismissed);
    runtime_release();
    regions_continue_in_child();
    lanes_forget_parent();
    if (summons.is_dismissed) {
        stay_asleep();
    } else {
        process_join_as_child();
        settings_refresh();
        cpu_time_reset();
        thread_continue_in_child();
    }
    end_expectation(fork_arena);
}

void fork_continue_in_child(bool is_cramped)
{
    guard_forget_parent();
    call_with_room(become_child, NULL, is_cramped);
}

static void prepare(void)
{
    fork_announce();
}

static void continue_in_parent(void)
{
    fork_continue_in_parent(false);
}

static void continue_in_child(void)
{
    fork_continue_in_child(false);
}

void fork_init(void)
{
    if (!process.lacks_fork_handlers)
        register_atfork(prepare, continue_in_parent, continue_in_child, NULL);
}
