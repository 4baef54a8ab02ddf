/* Which stack a sample's signal arrives on. A fiber's may have no room for it, so a thread gets an
   alternate stack of ours, unless that would draw the program's own handlers onto it. A small one
   of the program's has no room for two signals, so samples wait while its handlers run there. All
   of this is safe in a signal handler. */
#ifndef ARCTALLY_RUNTIME_SIGNAL_STACKS_H
#define ARCTALLY_RUNTIME_SIGNAL_STACKS_H

#include <signal.h>
#include <stdbool.h>

/* From this size on, an alternate stack holds a sample's work beside the program's. */
enum { ROOMY_SIGNAL_STACK = 64 << 10 };

/* The size of the alternate stack to give the calling thread. It takes memory only if a handler of
 * the program's runs on it. */
size_t signal_stack_size(void);

/* Looks at the program's handler for one signal, or for all if that is 0. */
void signal_stacks_survey(int signal);
/* Puts the program's action back as it gave it, for it to read. */
void signal_stacks_restore_action(int signal);

/* Gives or withdraws `ours`. `current` is the calling thread's alternate stack, and is kept up to
   date. Returns whether a sample has room there. */
bool signal_stack_fit(stack_t *current, stack_t ours);
/* Removes `ours` from the calling thread, if it has it. Returns false if it is still in force. */
bool signal_stack_withdraw(stack_t ours);

#endif
