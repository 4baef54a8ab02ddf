#include <pthread.h>
#include <unistd.h>

static pthread_barrier_t start, parked;

__attribute__((noipa)) long bump(long x)
{
    return x + 1;
}

__attribute__((noipa)) void *busy_worker(void *arg)
{
    long n = 0;
    pthread_barrier_wait(&start);
    for (int i = 0; i < 2000000; i++)
        n = bump(n);
    return (void *)n;
}

__attribute__((noipa)) void *brief_worker(void *arg)
{
    long n = 0;
    for (int i = 0; i < 10; i++)
        n = bump(n);
    pthread_exit((void *)n);
}

/* Still alive when the process exits. */
__attribute__((noipa)) void *lingering_worker(void *arg)
{
    long n = 0;
    for (int i = 0; i < 777; i++)
        n = bump(n);
    pthread_barrier_wait(&parked);
    for (;;)
        pause();
}

int main(void)
{
    pthread_t t[4];
    void *result;
    long sum = 0;

    pthread_barrier_init(&start, 0, 4);
    pthread_barrier_init(&parked, 0, 2);
    for (int i = 0; i < 4; i++)
        if (pthread_create(&t[i], 0, busy_worker, 0))
            return 2;
    for (int i = 0; i < 4; i++) {
        pthread_join(t[i], &result);
        sum += (long)result;
    }
    for (int i = 0; i < 300; i++) {
        if (pthread_create(&t[0], 0, brief_worker, 0))
            return 2;
        pthread_join(t[0], &result);
        sum += (long)result;
    }
    if (pthread_create(&t[0], 0, lingering_worker, 0))
        return 2;
    pthread_barrier_wait(&parked);
    return sum != 8003000;
}
