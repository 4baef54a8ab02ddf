/* usage: idle-threads COUNT. Starts that many threads, which are still asleep when it exits. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t all_started;

static void *idle(void *unused)
{
    pthread_barrier_wait(&all_started);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_t thread;

    pthread_barrier_init(&all_started, NULL, count + 1);
    for (long i = 0; i < count; i++)
        if (pthread_create(&thread, NULL, idle, NULL) != 0)
            return 1;
    pthread_barrier_wait(&all_started);
    return 0;
}
