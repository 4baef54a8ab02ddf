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
    thread.is_forking = true;
    process_state_before_fork();
    STORE(arena->forked_ns, clock_ns(CLOCK_REALTIME));
    FETCH_ADD(arena->forks, 1);
    return true;
}

void fork_continue_in_parent(bool has_failed)
{
    thread.is_forking = false;
    if (has_failed)
        FETCH_ADD(arena->forks, -1);
}

static void become_child(void *unused)
{
    (void)unused;
    process_state_forget_parent();
    gate_forget_parent();
    runtime_lock_forget_parent();
    regions_continue_in_child();
    process_join_as_child();
    settings_refresh();
    lanes_forget_parent();
    cpu_time_reset();
    thread_continue_in_child();
    FETCH_ADD(arena->forks, -1);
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
    register_atfork(prepare, continue_in_parent, continue_in_child, NULL);
}
