#include "handlers.h"

#include "lib/base/guest.h"

bool change_action(int signal, const struct kernel_action *action, struct kernel_action *old)
{
    return SYSCALL(rt_sigaction, signal, action, old, sizeof action->mask) == 0;
}

void ignore_signal(int signal)
{
    struct kernel_action ignoring = {.handler = (signal_function *)(uintptr_t)SIG_IGN};
    change_action(signal, &ignoring, NULL);
}

/* glibc's handler for its reserved signal blocks no other. One that does is another profiler's,
   which would pass signals back to us for ever. */
static bool may_replace(int signal, const struct kernel_action *action)
{
    return !has_handler(action) || (signal == RESERVED_SIGNAL && !action->mask);
}

bool handler_install(struct handler *handler, int signal, signal_function *function)
{
    struct kernel_action found = {0};
    struct kernel_action action = {
        .handler = function,
        .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
        .mask = ~signal_bit(SIGSYS),
    };

    if (!change_action(signal, NULL, &found))
        return handler->signal != 0; /* a sandbox that forbids this keeps others out too */
    if (found.handler == function)
        return true;
    if (!may_replace(signal, &found))
        return false;
    *handler = (struct handler){signal, function, found};
    complete_action(&action);
    return change_action(signal, &action, NULL);
}

void handler_remove(const struct handler *handler)
{
    struct kernel_action found = {0};

    if (!handler->signal || !change_action(handler->signal, NULL, &found) ||
        found.handler != handler->function)
        return;
    ignore_signal(handler->signal);
    change_action(handler->signal, &handler->previous, NULL);
}

void handler_pass_on(const struct handler *handler, siginfo_t *info, void *context)
{
    if (has_handler(&handler->previous))
        handler->previous.handler(handler->signal, info, context);
    else if (!handler->previous.handler && change_action(handler->signal, &handler->previous, NULL))
        SYSCALL(tgkill, SYSCALL(getpid, 0), SYSCALL(gettid, 0), handler->signal);
}
