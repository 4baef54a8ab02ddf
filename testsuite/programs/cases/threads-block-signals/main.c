#include "spin.h"
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int done[2];

__attribute__((noipa)) void foreground_job(void)
{
    SPIN(200);
}
__attribute__((noipa)) void background_job(void)
{
    SPIN(600);
}

static void *worker(void *arg)
{
    background_job();
    close(done[1]);
    return arg;
}

int main(void)
{
    sigset_t all, old;
    pthread_t t;

    foreground_job();
    if (pipe(done))
        return 2;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    if (pthread_create(&t, 0, worker, 0))
        return 2;
    pthread_sigmask(SIG_SETMASK, &old, 0);

    /* The program installs no handlers, so it does not retry. */
    struct pollfd p = {.fd = done[0], .events = POLLIN};
    int ready = poll(&p, 1, -1);
    if (ready != 1)
        perror("poll");
    pthread_join(t, 0);
    return ready != 1;
}
