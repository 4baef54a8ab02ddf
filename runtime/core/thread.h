/* The runtime's thread-local state. Instrumented code reads `table` and `segments` itself. */
#ifndef ARCTALLY_RUNTIME_THREAD_H
#define ARCTALLY_RUNTIME_THREAD_H

#include "lib/layout/abi.h"
#include "lib/store/arena.h"

#include <signal.h>

struct thread_state {
    struct graph_table *table;
    struct arena_lane *lane;
    struct meters *meters;
    void *sampler_memory;
    uint64_t sampled_until_ns; /* on the thread's CPU clock */
    uint64_t user_ns;          /* the part of that outside the kernel, or more */
    uint64_t rest_ns;          /* from then, until the next sample may be taken */
    stack_t program_stack;     /* the alternate stack that the program has set, if any */
    uint32_t sampling_round;
    uint32_t fork_arena; /* the low half of the ID of the arena that expects its child, or 0 */
    bool was_sampled, has_given_up, is_forking, has_left_handler;
    bool is_settling;         /* a tick would find its stacks half changed */
    bool thinks_tick_blocked; /* it has asked the kernel for that, past the C library */
    uint16_t unmetered_mark;  /* see put_meters_aside */
    /* These come last, since a guest may have room for only the first few. */
    struct {
        int64_t delta;  /* from the segment's common block to the thread's own */
        uint64_t block; /* the address of its own, for woken code */
    } segments[ARENA_SEGMENTS];
};

extern _Thread_local struct thread_state thread __attribute__((tls_model("initial-exec")));

/* A runtime that the loader does not know has no thread-local storage. All of its variables lie in
   spare words of the thread control block: `size` bytes, at `offset` from the thread pointer. */
void thread_live_in_control_block(int64_t offset, size_t size);
size_t thread_segment_count(void);

/* glibc does not clear those words when it gives a dead thread's stack to a new one. The first
   tells whether they may still name the lane, and the second clears them. */
bool thread_may_keep_lane(uint64_t thread_pointer, const struct arena_lane *lane);
void thread_clear_control_block(uint64_t thread_pointer);

/* Clears the calling thread's state. */
void thread_clear(void);

/* Offsets from the thread pointer; the same in every thread. */
int64_t thread_counter_slot(uint32_t segment);
int64_t thread_block_slot(uint32_t segment);
int64_t thread_table_slot(void);

#endif
