#include "progress.h"

#include "lib/base/system.h"
#include "lib/base/text.h"
#include "terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { TICK_US = 250000 };

#define ERASE_LINE "\r\033[K"

static const char *volatile current_activity;
static volatile sig_atomic_t is_shown;
static uint64_t started_ns;

/* A timer's signal draws the line, so that the code at work needs no hook. */
static void draw(int number)
{
    char line[96];
    uint64_t tenths = (clock_ns(CLOCK_MONOTONIC) - started_ns) / (NS_PER_SECOND / 10);

    (void)number;
    format_text(line, sizeof line, ERASE_LINE "%s... %lu.%lu s", current_activity, tenths / 10,
                tenths % 10);
    SYSCALL(write, STDERR_FILENO, line, strlen(line));
    is_shown = true;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void progress_step(const char *activity)
{
    bool is_running = current_activity != NULL;

    if (!is_running && (!is_capable_terminal(STDERR_FILENO) || is_in_background()))
        return;
    current_activity = activity;
    if (is_running)
        return;
    if (!started_ns)
        atexit(progress_end);
    started_ns = clock_ns(CLOCK_MONOTONIC);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = draw, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL);
}

void progress_end(void)
{
    if (!current_activity)
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (is_shown)
        SYSCALL(write, STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
    is_shown = false;
    current_activity = NULL;
}
