/* usage: prog MILLISECONDS. One thread waits that long for a mutex, while three have nothing to do.
   With 0 nobody waits for it. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "keep.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

KEEP static void *housekeep(void *unused)
{
    for (;;)
        sleep(100);
    return unused;
}

KEEP static void *work(void *unused)
{
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
    return unused;
}

int main(int argc, char **argv)
{
    const int milliseconds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    pthread_t thread;

    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, housekeep, NULL);
    pthread_mutex_lock(&table_lock);
    if (milliseconds)
        pthread_create(&thread, NULL, work, NULL);
    poll(NULL, 0, milliseconds ? milliseconds : 1000);
    pthread_mutex_unlock(&table_lock);
    return milliseconds ? pthread_join(thread, NULL) : 0;
}
