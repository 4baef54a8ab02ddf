/* Needs more room than a small limit on file size leaves the profile. Some scenes also forbid the
   runtime to take memory in its place. */
#include "scenes.h"

#include <pthread.h>
#include <signal.h>
#include <spin.h>
#include <sys/resource.h>

enum { MOST_THREADS = 1000, STACK_SIZE = 128 << 10, TREE_DEPTH = 40 };

static pthread_barrier_t barrier;

static void forbid_memory(void)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}) == 0);
}

/* It is left out of the counts, so that a thread takes no counters before the barrier opens. */
static void *uncounted_thread(void *unused)
{
    pthread_barrier_wait(&barrier);
    work(100);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void crowd(long count, int is_memory_forbidden)
{
    static pthread_t threads[MOST_THREADS];
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, uncounted_thread, NULL) == 0);
    if (is_memory_forbidden)
        forbid_memory();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void no_disk(long count)
{
    crowd(count, 0);
}

static void no_disk_then_killed(long count)
{
    crowd(count, 0);
    raise(SIGKILL);
}

static void no_room(long count)
{
    crowd(count, 1);
}

/* The statement after each call differs, or the compiler would make one call of them all. */
#define CALL_IF(n)                                                                                 \
    do {                                                                                           \
        if (path % 8 == (n)) {                                                                     \
            descend(path / 8 * 0x9e3779b97f4a7c15 >> 8, depth - 1);                                \
            __asm__ volatile("" : : "i"(n));                                                       \
        }                                                                                          \
    } while (0)

/* `path` chooses one of eight call sites at each level, so nearly every sample has a new stack. */
// NOLINTNEXTLINE(misc-no-recursion): TREE_DEPTH deep
KEEP static void descend(unsigned long path, int depth)
{
    if (depth == 0) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        return;
    }
    CALL_IF(0);
    CALL_IF(1);
    CALL_IF(2);
    CALL_IF(3);
    CALL_IF(4);
    CALL_IF(5);
    CALL_IF(6);
    CALL_IF(7);
}

static void many_stacks(long milliseconds)
{
    unsigned long path = 0;

    forbid_memory();
    REPEAT_FOR(milliseconds, descend(8 * ++path, TREE_DEPTH));
}

int main(int argc, char **argv)
{
    SCENE(no_disk);
    SCENE(no_disk_then_killed);
    SCENE(no_room);
    SCENE(many_stacks);
    return 0;
}
