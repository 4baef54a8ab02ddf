/* The runtime's thread-local state. Instrumented code reads `deltas`, `blocks` and `table` itself.
 */
#ifndef ARCTALLY_RUNTIME_THREAD_H
#define ARCTALLY_RUNTIME_THREAD_H

#include "lib/layout/abi.h"
#include "lib/store/arena.h"

#include <signal.h>

struct thread_state {
    int64_t deltas[ARENA_SEGMENTS];  /* from each segment's common block to the thread's own */
    uint64_t blocks[ARENA_SEGMENTS]; /* the addresses of its own, for woken code */
    struct graph_table *table;
    struct arena_lane *lane;
    void *sampler_memory;
    uint64_t sampled_until_ns; /* on the thread's CPU clock */
    uint64_t user_ns;          /* the part of that outside the kernel, or more */
    uint64_t rest_ns;          /* from then, until the next sample may be taken */
    stack_t program_stack;     /* the alternate stack that the program has set, if any */
    uint32_t sampling_round;
    bool was_sampled, has_given_up, is_forking, has_left_handler;
    bool is_settling;         /* a tick would find its stacks half changed */
    bool thinks_tick_blocked; /* it has asked the kernel for that, past the C library */
    bool is_timer_held;       /* until its next woken call */
};

extern _Thread_local struct thread_state thread __attribute__((tls_model("initial-exec")));

/* Offsets from the thread pointer; the same in every thread. */
int64_t thread_counter_slot(uint32_t segment);
int64_t thread_block_slot(uint32_t segment);
int64_t thread_table_slot(void);

#endif
