/* The memory in which one thread's samples are taken. */
#ifndef ARCTALLY_RUNTIME_SAMPLER_MEMORY_H
#define ARCTALLY_RUNTIME_SAMPLER_MEMORY_H

#include "sample.h"
#include "signal_stacks.h"

/* The thread's alternate signal stack lies just below this structure, in the same mapping. */
struct sampler_memory {
    _Alignas(16) char work_stack[ROOMY_SIGNAL_STACK];
    stack_t signal_stack;
    unsigned samples;
    struct walker walker;
};

/* NULL on failure. */
struct sampler_memory *map_sampler_memory(void);
void unmap_sampler_memory(struct sampler_memory *memory);
/* Gives back its pages, but keeps the alternate stack, on which a handler may be running. */
void empty_sampler_memory(struct sampler_memory *memory);

/* Gives or withdraws the calling thread's alternate stack. Returns whether a sample has room on the
 * stack that is then in force. */
bool fit_own_stack(void);

#endif
