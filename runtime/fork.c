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
#include "threads.h"

/* pthread_atfork would drop the handler when the runtime's destructors run. */
int register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                    void *module) __asm__("__register_atfork");

/* Counts the child before it exists, so that the arena is not taken for dead if the parent ends
 * first. A fork in instrumented code comes here twice, and counts once. */
static void announce_child(void)
{
    process_state_before_fork();
    if (thread.forking_pid)
        return;
    STORE(arena->forked_ns, clock_ns(CLOCK_REALTIME));
    FETCH_ADD(arena->forks, 1);
}

static void continue_in_child(void)
{
    uint64_t mask = block_signals();
    process_state_forget_parent();
    gate_forget_parent();
    runtime_lock_forget_parent();
    regions_continue_in_child();
    process_join_as_child(thread.forking_pid != 0);
    settings_refresh();
    lanes_forget_parent();
    cpu_time_reset();
    restore_signals(mask);
    thread_continue_in_child();
    FETCH_ADD(arena->forks, -1);
}

void fork_init(void)
{
    register_atfork(announce_child, NULL, continue_in_child, NULL);
}

void before_fork(void)
{
    thread.forking_pid = 0;
    announce_child();
    thread.forking_pid = (uint32_t)SYSCALL(getpid, 0);
}

void after_fork(void)
{
    if (thread.forking_pid && SYSCALL(getpid, 0) != thread.forking_pid)
        continue_in_child();
    thread.forking_pid = 0;
}
