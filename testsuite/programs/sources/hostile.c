/* Makes its own surroundings hostile, and then works in new threads and children. */
#include "scenes.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_barrier_t barrier;

KEEP static long other(long x)
{
    return x;
}

static void *work_together(void *unused)
{
    long (*volatile pointers[])(long) = {other, pointed_at};
    work(100);
    for (volatile int i = 0; i < 2; i++)
        pointers[i](0);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void crowd(long count)
{
    static pthread_t threads[1000];
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, work_together, NULL) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void no_descriptors(long count)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    crowd(count);
}

static void lowered_file_size(long count)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
    crowd(count);
}

static void profile_deleted(long count)
{
    CHECK(system("rm -r arctally.data") == 0);
    crowd(count);
}

/* Descriptor 2 becomes a data file, and then profiling fails in every way that it can. */
static void stderr_reused(long count)
{
    close(2);
    CHECK(open("data", O_WRONLY | O_CREAT, 0666) == 2 && mkdir("gmon.out", 0777) == 0);
    profile_deleted(count);
}

int main(int argc, char **argv)
{
    SCENE(crowd);
    SCENE(no_descriptors);
    SCENE(lowered_file_size);
    SCENE(profile_deleted);
    SCENE(stderr_reused);
    puts("done");
    return 0;
}
