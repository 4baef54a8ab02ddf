#include "process.h"

struct process process;

static bool has_left, is_unwatched;

bool is_own_process(void)
{
    long pid = SYSCALL(getpid, 0);

    if (pid < 0)
        return !guard_is_in_child();
    if (pid == process.pid)
        guard_set_in_child(false);
    return pid == process.pid;
}

void process_learn_id(void)
{
    long pid = SYSCALL(getpid, 0);

    summons.pid = process.pid = pid < 0 ? 0 : (uint32_t)pid;
}

void process_join_arena(void)
{
    process_learn_id();
    STORE(process.number, FETCH_ADD(arena->processes, 1) + 1);
}

void process_join_as_child(void)
{
    process_join_arena();
    has_left = false;
    FETCH_ADD(arena->unwatched_processes, is_unwatched);
    /* The parent is in another PID namespace, or a sandbox won't say. */
    if (!process.pid || SYSCALL(getppid, 0) <= 0)
        process.pid_namespace = process.number;
}

void process_set_unwatched(bool is_so)
{
    if (__atomic_exchange_n(&is_unwatched, is_so, __ATOMIC_ACQ_REL) != is_so)
        FETCH_ADD(arena->unwatched_processes, is_so ? 1 : -1);
}

void process_set_left(bool is_leaving)
{
    process_set_unwatched(false);
    if (__atomic_exchange_n(&has_left, is_leaving, __ATOMIC_ACQ_REL) != is_leaving)
        FETCH_ADD(arena->left_processes, is_leaving ? 1 : -1);
}

bool is_last_process(void)
{
    return LOAD(arena->exited_processes) + LOAD(arena->left_processes) + 1 >=
           LOAD(arena->processes);
}

bool process_exit(void)
{
    process_set_left(false);
    return FETCH_ADD(arena->exited_processes, 1) + 1 == LOAD(arena->processes);
}
