/* Puts a dormant program to sleep before its main. */
#include <pthread.h>

static void *enter_module(void *unused)
{
    return unused;
}

__attribute__((constructor)) static void lull(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, enter_module, NULL) == 0)
        pthread_join(thread, NULL);
}
