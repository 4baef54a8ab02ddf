#include "interrupt.h"

#include <stdbool.h>
#include <stddef.h>

static void (*volatile chosen_cleanup)(void);

static void clean_up_and_die(int number)
{
    chosen_cleanup();
    signal(number, SIG_DFL);
    raise(number);
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void handle_signals(const int *numbers, void (*handler)(int))
{
    for (; *numbers; numbers++)
        if (!is_ignored(*numbers))
            signal(*numbers, handler);
}

sigset_t signal_set(const int *always, const int *numbers)
{
    sigset_t set;

    sigemptyset(&set);
    for (; *always; always++)
        sigaddset(&set, *always);
    for (; *numbers; numbers++)
        if (!is_ignored(*numbers))
            sigaddset(&set, *numbers);
    return set;
}

void take_signals(const int *numbers, void (*handler)(int), int flags)
{
    sigset_t set = signal_set(numbers, SIGNALS(0));

    for (; *numbers; numbers++)
        sigaction(*numbers, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void on_interrupt(void (*cleanup)(void))
{
    chosen_cleanup = cleanup;
    handle_signals(SIGNALS(SIGHUP, SIGINT, SIGQUIT, SIGTERM), clean_up_and_die);
}
