#include "spin.h"
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

__attribute__((noipa)) int crunch(volatile char *buffer)
{
    SPIN(30);
    return buffer[0];
}

__attribute__((noipa)) void *tight_worker(void *arg)
{
    volatile char buffer[3072];
    long n = 0;

    for (unsigned i = 0; i < sizeof buffer; i++)
        buffer[i] = 1;
    for (int i = 0; i < 2; i++)
        n += crunch(buffer);
    return (void *)n;
}

int main(void)
{
    pthread_attr_t attr;

    pthread_attr_init(&attr);
    if (pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN))
        return 2;
    for (int i = 0; i < 6; i++) {
        pthread_t t;
        void *result;
        int error = pthread_create(&t, &attr, tight_worker, 0);
        if (error) {
            fprintf(stderr, "pthread_create: %s\n", strerror(error));
            return 1;
        }
        pthread_join(t, &result);
        if (result != (void *)2)
            return 1;
    }
    return 0;
}
