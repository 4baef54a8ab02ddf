#include "thread_starts.h"

#include "lib/base/guard.h"
#include "runtime/core/summons.h"
#include "runtime/core/thread.h"

enum { MOST_STARTING = 256 };

struct thread_start {
    uint64_t function; /* 0 while it is free */
    uint64_t argument;
    bool is_trusted; /* its filters are those of the thread that starts it */
};

static struct thread_start starts[MOST_STARTING];

/* The call is a tail call, so that no frame of ours stays on the thread's stack. */
static void *begin_thread(struct thread_start *start)
{
    void *(*function)(void *) = (void *(*)(void *))start->function;
    void *argument = (void *)start->argument;

    /* A signal's handler may have got the thread a lane already, which is then left behind. */
    if (summons.is_guest)
        thread_clear_control_block((uintptr_t)__builtin_thread_pointer());
    if (start->is_trusted)
        guard_trust_thread();
    STORE(start->function, 0);
    return function(argument);
}

struct thread_start *prepare_thread_start(uint64_t *function, uint64_t *argument)
{
    for (size_t i = 0; summons.serial && *function && i < MOST_STARTING; i++) {
        uint64_t vacant = 0;
        if (LOAD(starts[i].function) || !COMPARE_AND_SWAP(starts[i].function, vacant, *function))
            continue;
        starts[i].argument = *argument;
        starts[i].is_trusted = !guard_is_thread_in_doubt();
        *function = (uintptr_t)begin_thread;
        *argument = (uintptr_t)&starts[i];
        return &starts[i];
    }
    return NULL;
}

void cancel_thread_start(struct thread_start *start)
{
    if (start)
        STORE(start->function, 0);
}
