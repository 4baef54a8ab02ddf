#include "handlers.h"

#include "lib/base/guest.h"

bool change_action(int signal, const struct kernel_action *action, struct kernel_action *old)
{
    return SYSCALL(rt_sigaction, signal, action, old, sizeof action->mask) == 0;
}

bool handler_install(struct handler *handler, int signal,
                     void (*function)(int, siginfo_t *, void *))
{
    struct kernel_action action = {
        .handler = function,
        .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
        .mask = ~signal_bit(SIGSYS),
    };

    *handler = (struct handler){.signal = signal, .function = function};
    complete_action(&action);
    return change_action(signal, NULL, &handler->previous) &&
           (uintptr_t)handler->previous.handler <= (uintptr_t)SIG_IGN &&
           change_action(signal, &action, NULL);
}

bool handler_is_installed(const struct handler *handler)
{
    struct kernel_action action = {0};
    return handler->signal && change_action(handler->signal, NULL, &action) &&
           action.handler == handler->function;
}

void handler_remove(const struct handler *handler)
{
    struct kernel_action ignoring = {.handler =
                                         (void (*)(int, siginfo_t *, void *))(uintptr_t)SIG_IGN};

    if (handler_is_installed(handler) && change_action(handler->signal, &ignoring, NULL))
        change_action(handler->signal, &handler->previous, NULL);
}
