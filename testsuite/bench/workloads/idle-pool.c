/* A pool of 1,000 threads that gets 200 small jobs a second, for five seconds. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { THREADS = 1000, JOBS = 1000, PAUSE_US = 5000 };

static sem_t jobs;

static void *serve(void *unused)
{
    while (sem_wait(&jobs) == 0)
        usleep(PAUSE_US);
    return unused;
}

int main(void)
{
    pthread_t thread;

    sem_init(&jobs, 0, 0);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&thread, NULL, serve, NULL) != 0)
            return 1;
    for (int i = 0; i < JOBS; i++) {
        sem_post(&jobs);
        usleep(PAUSE_US);
    }
    return 0;
}
