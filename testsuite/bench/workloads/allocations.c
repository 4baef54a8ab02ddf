/* usage: allocations THREADS. Each thread frees what it has just allocated, 20 million times.
   With 0 threads, it keeps ten million blocks instead. */
#include <pthread.h>
#include <stdlib.h>

static void *work(void *keeps)
{
    for (int i = 0; i < (keeps ? 10000000 : 20000000); i++) {
        void *volatile block = malloc(24 + i % 4 * 16);
        if (!keeps)
            free(block);
    } // NOLINT(clang-analyzer-unix.Malloc)
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    int count = argc > 1 && argv[1][0] >= '1' && argv[1][0] <= '2' ? argv[1][0] - '0' : 0;

    if (!count)
        work(threads);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
