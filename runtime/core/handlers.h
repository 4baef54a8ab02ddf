/* Borrows a signal that the program does not handle. */
#ifndef ARCTALLY_RUNTIME_HANDLERS_H
#define ARCTALLY_RUNTIME_HANDLERS_H

#include "runtime/arch/arch.h"

struct handler {
    int signal;
    void (*function)(int, siginfo_t *, void *);
    struct kernel_action previous;
};

bool change_action(int signal, const struct kernel_action *action, struct kernel_action *old);

/* It runs with signals blocked, on the alternate stack. Fails if the program has a handler. */
bool handler_install(struct handler *handler, int signal,
                     void (*function)(int, siginfo_t *, void *));

/* False once the program has replaced it. */
bool handler_is_installed(const struct handler *handler);

/* Also discards the signal where it is pending. */
void handler_remove(const struct handler *handler);

#endif
