/* usage: threads COUNT. Each thread makes the same calls to one function. */
#include <pthread.h>

__attribute__((noipa)) long step(long value)
{
    return value * 3 + 1;
}

static void *work(void *seed)
{
    long value = (long)seed;
    for (int i = 0; i < 50000000; i++)
        value = step(value % 1024);
    return (void *)value;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    int count = argc > 1 && argv[1][0] == '2' ? 2 : 1;

    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
