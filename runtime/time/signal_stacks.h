/* Which stack a sample's signal arrives on. A fiber's may have no room for it, so a thread gets an
   alternate stack of ours, unless that would draw the program's own handlers onto it. A small one
   of the program's has no room for two signals, so samples wait while its handlers run there. Ours
   stands in for one that has no room for any, or no handler to run on it. All of this is safe in a
   signal handler. */
#ifndef ARCTALLY_RUNTIME_SIGNAL_STACKS_H
#define ARCTALLY_RUNTIME_SIGNAL_STACKS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    /* From this size on, an alternate stack holds a sample's work beside the program's. */
    ROOMY_SIGNAL_STACK = 64 << 10,
    FRUGAL_SIGNAL_STACK = 128 << 10,
};

/* The address space that the program's limits allow it. */
uint64_t memory_allowance(void);

/* The size of the alternate stack to give the calling thread. It takes memory only if a handler of
 * the program's runs on it. */
size_t signal_stack_size(void);

/* Looks at the program's handler for one signal, or for all if that is 0. */
void signal_stacks_survey(int signal);
/* What the last look found: that it has SA_ONSTACK; that we have added our signal to its mask. */
bool is_on_stack_signal(int signal);
bool is_masked_by_us(int signal);
/* Whether an alternate stack of ours would have the program's SA_ONSTACK handlers run on it. */
bool would_draw_handlers(void);

/* It is still the same after `ours` has been shortened. */
bool is_same_stack(stack_t current, stack_t ours);

/* Gives the calling thread the alternate stack that it should have. `current` is the one that it
   has, and is kept up to date. Unless that `was_noticed`, the program may have handlers that we
   don't know of. The thread is never left with none: Go's runtime adopts a stack that it finds. */
void signal_stack_fit(stack_t *current, stack_t ours, bool was_noticed);
/* Removes `ours` from the calling thread, if it has it and is not running on it. */
void signal_stack_withdraw(stack_t ours);

/* Whether the caller runs on a small alternate stack of the program's. */
bool is_on_small_stack(void);

#endif
