/* The memory in which one thread's samples are taken. */
#ifndef ARCTALLY_RUNTIME_SAMPLER_MEMORY_H
#define ARCTALLY_RUNTIME_SAMPLER_MEMORY_H

#include "sample.h"
#include "signal_stacks.h"

/* The thread's perf event: see events.h. */
struct event {
    void *page; /* or NULL; a child of fork does not get the mapping */
    uint32_t pid, process;
    uint32_t stage; /* how many it has had */
    bool is_over;   /* it gets no other */
    uint64_t period_ns;
    /* For the handler. */
    uint64_t kernel_ns; /* time that its samples have not seen */
    uint32_t silent_ticks;
    uint32_t kernel_score; /* rises while nearly all of the timer's ticks fall in the kernel */
    bool is_resting;       /* it is closed until that score is back at 0 */
    bool has_just_ended;   /* and the timer has taken no sample since */
    uint32_t signals_left; /* until it is renewed */
};

/* The thread's alternate signal stack lies just below this structure, in the same mapping. */
struct sampler_memory {
    _Alignas(16) char work_stack[ROOMY_SIGNAL_STACK];
    stack_t signal_stack;
    unsigned samples;
    /* At the timer's last tick: the thread's time in the kernel, and CLOCK_MONOTONIC. */
    uint64_t system_ns, ticked_ns;
    struct event event;
    struct walker walker;
};

/* NULL on failure, and where it would take too much of a limited address space. */
struct sampler_memory *map_sampler_memory(void);
void unmap_sampler_memory(struct sampler_memory *memory);
/* Gives back its pages, but keeps the alternate stack, on which a handler may be running. */
void empty_sampler_memory(struct sampler_memory *memory);

/* Gives back all but `size` bytes of its alternate stack. The thread's next sample tells the
 * kernel. */
void shorten_signal_stack(struct sampler_memory *memory, size_t size);

/* Does signal_stack_fit for the calling thread. */
void fit_own_stack(bool was_noticed);

/* Calls `function` with signals blocked. On a small alternate stack, or if the caller says that its
 * own is cramped, that is on the thread's work stack. */
void call_with_room(void (*function)(void *), void *argument, bool is_cramped);

#endif
