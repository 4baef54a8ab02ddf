#include "scenes.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static pthread_key_t key;

static pthread_t start(void *(*function)(void *), long argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    CHECK(pthread_create(&thread, &attributes, function, (void *)argument) == 0);
    return thread;
}

static void *work_and_return(void *count)
{
    work((long)count);
    return NULL;
}

static void *work_and_stay(void *count)
{
    work((long)count);
    pthread_barrier_wait(&barrier);
    pause();
    return NULL;
}

static void alive_at_exit(long count)
{
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        start(work_and_stay, 10);
    pthread_barrier_wait(&barrier);
}

static long timer_count(void)
{
    FILE *timers = fopen("/proc/self/timers", "r");
    char line[128];
    long count = 0;
    while (timers && fgets(line, sizeof line, timers))
        count += strncmp(line, "ID:", 3) == 0;
    return count;
}

/* Prints the peak memory in KB after a tenth of them and at the end, and the timers left. */
static void one_after_another(long count)
{
    struct rusage usage;
    for (long i = 1; i <= count; i++) {
        pthread_join(start(work_and_return, 1), NULL);
        if ((i == count / 10 || i == count) && getrusage(RUSAGE_SELF, &usage) == 0)
            printf("%ld ", usage.ru_maxrss);
    }
    printf("%ld\n", timer_count());
}

static void sixty_four_at_once(long count)
{
    pthread_t threads[64];
    for (int i = 0; i < 64; i++)
        threads[i] = start(work_and_return, count);
    for (int i = 0; i < 64; i++)
        pthread_join(threads[i], NULL);
}

static void on_thread_end(void *count)
{
    work((long)count);
}

static void *be_cancelled(void *count)
{
    pthread_setspecific(key, count);
    return work_and_stay(count);
}

/* The main thread goes first, and the last thread's return ends the process. */
static void odd_endings(long count)
{
    pthread_key_create(&key, on_thread_end);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t victim = start(be_cancelled, count);
    pthread_barrier_wait(&barrier);
    pthread_cancel(victim);
    pthread_join(victim, NULL);
    start(work_and_return, count);
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    SCENE(alive_at_exit);
    SCENE(one_after_another);
    SCENE(sixty_four_at_once);
    SCENE(odd_endings);
    return 0;
}
