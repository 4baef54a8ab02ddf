#include "process.h"

struct process process;

/* The arena's count of left or unwatched processes that includes this one, or NULL. */
static uint32_t *counted_in;

bool is_own_process(void)
{
    return SYSCALL(getpid, 0) == process.pid;
}

static void count_in(uint32_t *count)
{
    uint32_t *previous = __atomic_exchange_n(&counted_in, count, __ATOMIC_ACQ_REL);
    if (count)
        FETCH_ADD(*count, 1);
    if (previous)
        FETCH_ADD(*previous, -1);
}

void process_join_arena(void)
{
    process.pid = (uint32_t)SYSCALL(getpid, 0);
    STORE(process.number, FETCH_ADD(arena->processes, 1) + 1);
}

void process_join_as_child(bool is_watched)
{
    process_join_arena();
    counted_in = NULL;
    count_in(is_watched ? NULL : &arena->unwatched_processes);
    if (SYSCALL(getppid, 0) == 0) /* the parent is in another PID namespace */
        process.pid_namespace = process.number;
}

void process_set_left(bool has_left)
{
    count_in(has_left ? &arena->left_processes : NULL);
}

bool is_last_process(void)
{
    return LOAD(arena->exited_processes) + LOAD(arena->left_processes) + 1 >=
           LOAD(arena->processes);
}

bool process_exit(void)
{
    count_in(NULL);
    return FETCH_ADD(arena->exited_processes, 1) + 1 == LOAD(arena->processes);
}
