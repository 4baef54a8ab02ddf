/* Prints what it can see of its own process, which profiling must not change. */
#include "scenes.h"
#include "spin.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t own_ticks;

static int entries_in(const char *path)
{
    DIR *directory = opendir(path);
    int count = 0;
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

static void count_tick(int number)
{
    own_ticks = 1;
}

static void *keep_errno(void *unused)
{
    errno = EDOM;
    work(1000);
    SPIN(30);
    printf("errno in a thread: %d\n", errno);
    return unused;
}

static void *interrupt_nothing(void *unused)
{
    int interruptions = 0;
    for (int i = 0; i < 40; i++) {
        SPIN(2);
        interruptions += usleep(500) != 0;
    }
    printf("interrupted: %d\n", interruptions);
    return unused;
}

int main(void)
{
    pthread_t thread;

    printf("errno: %d\n", errno);
    printf("dlerror: %d\n", dlerror() != NULL);
    printf("descriptors: %d, threads: %d\n", entries_in("/proc/self/fd"),
           entries_in("/proc/self/task"));
    pthread_create(&thread, NULL, keep_errno, NULL);
    pthread_join(thread, NULL);
    interrupt_nothing(NULL);

    signal(SIGPROF, count_tick);
    SPIN(30);
    printf("SIGPROF before its timer: %d\n", own_ticks);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
    SPIN(60);
    printf("SIGPROF after it: %d\n", own_ticks);
    printf("next descriptor: %d\n", open("/dev/null", O_RDONLY));
    return 42;
}
