/* usage: prog MILLISECONDS. Six threads listen for clients that never come, while one waits that
   long for a mutex. The main thread sleeps for a second in all. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "keep.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];

KEEP static void *listen_by_poll(void *unused)
{
    while (poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1) != 1)
        continue;
    return unused;
}

KEEP static void *listen_by_read(void *unused)
{
    while (recv(ends[0], &(char){0}, 1, 0) != 1)
        continue;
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
    pthread_t thread;

    if (argc != 2 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return 1;
    const unsigned milliseconds = (unsigned)strtoul(argv[1], NULL, 10);
    for (int i = 0; i < 6; i++)
        pthread_create(&thread, NULL, i % 2 ? listen_by_poll : listen_by_read, NULL);
    pthread_mutex_lock(&table_lock);
    pthread_create(&thread, NULL, work, NULL);
    usleep(1000 * milliseconds);
    pthread_mutex_unlock(&table_lock);
    usleep(1000 * (1000 - milliseconds));
    return pthread_join(thread, NULL);
}
