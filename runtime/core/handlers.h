/* Borrows a signal that the program does not handle. */
#ifndef ARCTALLY_RUNTIME_HANDLERS_H
#define ARCTALLY_RUNTIME_HANDLERS_H

#include "runtime/arch/arch.h"

typedef void signal_function(int, siginfo_t *, void *);

struct handler {
    int signal;
    signal_function *function;
    struct kernel_action previous;
};

static inline bool has_handler(const struct kernel_action *action)
{
    return (uintptr_t)action->handler > (uintptr_t)SIG_IGN;
}

bool change_action(int signal, const struct kernel_action *action, struct kernel_action *old);
/* Also discards the signal where it is pending. */
void ignore_signal(int signal);

/* It runs with signals blocked, on the alternate stack. Does nothing if it is installed already.
   Fails if the program has a handler; but glibc's own for its reserved signal is replaced. */
bool handler_install(struct handler *handler, int signal, signal_function *function);

/* Also discards the signal where it is pending. */
void handler_remove(const struct handler *handler);

/* Does with a signal what would have been done without us. Signals must be blocked. */
void handler_pass_on(const struct handler *handler, siginfo_t *info, void *context);

#endif
