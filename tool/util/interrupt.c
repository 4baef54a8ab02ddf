#include "interrupt.h"

#include "lib/base/system.h"

#include <signal.h>

static void (*volatile cleanups[CLEANUP_STAGES])(void);

static void clean_up_and_die(int number)
{
    for (size_t stage = 0; stage < CLEANUP_STAGES; stage++)
        if (cleanups[stage])
            cleanups[stage]();
    signal(number, SIG_DFL);
    raise(number);
}

void on_interrupt(enum cleanup_stage stage, void (*cleanup)(void))
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    cleanups[stage] = cleanup;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signal(signals[i], clean_up_and_die) == SIG_IGN)
            signal(signals[i], SIG_IGN);
}
