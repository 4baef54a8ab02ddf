/* usage: blocker CALL. Says "ready", waits for ten minutes in that call, and says
   how the wait ended. With "compute" it runs until SIGUSR1 instead. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS = 600 };

static volatile sig_atomic_t is_told;

static void note(int signal)
{
    is_told = signal;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noipa)) double step(double value)
{
    return value + 1;
}

/* It is stopped anywhere, with values in general, vector and x87 registers, in errno and in the
   allocator's hands. */
static long compute(void)
{
    double sum = 0;
    long double wide = 0;
    long rounds = 0;

    for (; !is_told; rounds++) {
        void *volatile memory = malloc(2000 + (size_t)rounds % 5000);
        *(volatile int *)&errno = EDOM;
        for (int i = 0; i < 20; i++) {
            sum = step(sum);
            wide += 1;
        }
        if (*(volatile int *)&errno != EDOM)
            abort();
        free(memory);
    }
    return sum == 20.0 * (double)rounds && wide == sum ? 0 : -1;
}

static long wait_on_condition(void)
{
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct timespec end;

    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += SECONDS;
    pthread_mutex_lock(&mutex);
    return pthread_cond_timedwait(&condition, &mutex, &end) == ETIMEDOUT ? 0 : -1;
}

/* The child ends after that time, once it has read what was written. */
static long wait_on_child(const char *call)
{
    static char bytes[1 << 20];
    int ends[2];

    if (pipe(ends) != 0)
        return -1;
    if (fork() == 0) {
        sleep(SECONDS);
        for (size_t left = sizeof bytes; call[1] == 'r' && left > 0;)
            left -= (size_t)read(ends[0], bytes, left);
        _exit(0);
    }
    if (strcmp(call, "write") == 0)
        return write(ends[1], bytes, sizeof bytes) == sizeof bytes ? 0 : -1;
    close(ends[1]);
    return strcmp(call, "read") == 0 ? read(ends[0], bytes, 1) : wait(NULL) > 0 ? 0 : -1;
}

static long block(const char *call)
{
    struct epoll_event event;

    if (strcmp(call, "nanosleep") == 0)
        return nanosleep(&(struct timespec){SECONDS, 0}, NULL);
    if (strcmp(call, "poll") == 0)
        return poll(NULL, 0, SECONDS * 1000);
    if (strcmp(call, "select") == 0)
        return select(0, NULL, NULL, NULL, &(struct timeval){SECONDS, 0});
    if (strcmp(call, "epoll") == 0)
        return epoll_wait(epoll_create1(0), &event, 1, SECONDS * 1000);
    if (strcmp(call, "pause") == 0)
        return pause() == -1 && is_told ? 0 : -1;
    if (strcmp(call, "condition") == 0)
        return wait_on_condition();
    return strcmp(call, "compute") == 0 ? compute() : wait_on_child(call);
}

int main(int argc, char **argv)
{
    if (argc != 2 || sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note}, NULL) != 0)
        return 2;
    puts("ready");
    fflush(stdout);

    double start = now();
    long result = block(argv[1]);
    printf("%ld %.3f\n", result, now() - start);
    fflush(stdout);
    getchar();
    return 0;
}
