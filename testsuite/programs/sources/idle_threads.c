/* usage: idle_threads SCENARIO. It is linked with a function `everything`, whose many calls of
   `work` make each thread's block of counters large. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 150, FEW = 8 };

void work(void);
void everything(void);

static pthread_t threads[THREADS];
static int thread_count;
static pthread_barrier_t barrier;

static void *idle(void *runs_everything)
{
    work();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    if (runs_everything)
        everything();
    return NULL;
}

static void start_threads(int count, int runs_everything)
{
    thread_count = count;
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, idle, runs_everything ? threads : NULL) != 0)
            abort();
    pthread_barrier_wait(&barrier);
}

static void finish_threads(void)
{
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

static void fill_disk(void)
{
    static const char page[4096];
    int fd = open("filler", O_WRONLY | O_CREAT | O_APPEND, 0666);
    while (write(fd, page, sizeof page) > 0)
        continue;
    close(fd);
}

/* exit flushes streams after the last exit handler, and so after the runtime's. */
static ssize_t finish_late(void *fills_disk, const char *text, size_t size)
{
    if (fills_disk)
        fill_disk();
    finish_threads();
    return write(STDOUT_FILENO, text, size);
}

/* The child's threads would adopt the lanes whose space the parent gave back. */
static void outlive_parent(int fills_disk)
{
    int started[2];
    pid_t parent = getpid();

    start_threads(THREADS / 4, 0);
    finish_threads();
    if (pipe(started) != 0)
        abort();
    if (fork() != 0)
        exit(read(started[0], &(char){0}, 1) != 1);
    if (write(started[1], "", 1) != 1)
        abort();
    while (kill(parent, 0) == 0)
        usleep(1000);
    if (fills_disk)
        fill_disk();
    start_threads(FEW, 1);
    finish_threads();
    puts("done");
}

int main(int argc, char **argv)
{
    const char *scenario = argv[1];
    int fills_disk = argc > 2;

    if (strcmp(scenario, "outlive_parent") == 0) {
        outlive_parent(fills_disk);
    } else if (strcmp(scenario, "wake_in_exit") == 0) {
        start_threads(1, 1);
        fputs("done\n", fopencookie(fills_disk ? threads : NULL, "w",
                                    (cookie_io_functions_t){.write = finish_late}));
    } else if (strcmp(scenario, "wake") == 0) {
        start_threads(FEW, 1);
        if (fills_disk)
            fill_disk();
        finish_threads();
        puts("done");
    } else {
        start_threads(THREADS, 0);
        if (strcmp(scenario, "joined") == 0)
            finish_threads();
        if (strcmp(scenario, "killed") == 0)
            raise(SIGKILL);
    }
    return 0;
}
