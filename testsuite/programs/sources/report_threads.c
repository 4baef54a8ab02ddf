/* Two named threads and a forked child, all on one CPU, whose number is printed. With an argument,
   that many short threads follow one another instead. */
#include "keep.h"
#include "spin.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void in_library(void (*callback)(int), int depth);

static pthread_barrier_t both;
static volatile int sink;

static KEEP void step(void)
{
    sink++;
}

static KEEP void steps(int count)
{
    for (int i = 0; i < count; i++)
        step();
}

static KEEP void bounce(int depth)
{
    in_library(bounce, depth);
    sink++;
}

static KEEP void *work(void *is_heavy)
{
    pthread_barrier_wait(&both);
    steps(is_heavy ? 300 : 20);
    if (is_heavy)
        SPIN(200);
    pthread_barrier_wait(&both);
    return NULL;
}

static KEEP void *brief(void *unused)
{
    step();
    return unused;
}

/* A thread starts with its creator's name. */
static void start(pthread_t *thread, const char *name, void *argument)
{
    pthread_setname_np(pthread_self(), name);
    pthread_create(thread, NULL, work, argument);
    pthread_setname_np(pthread_self(), "prog");
}

int main(int argc, char **argv)
{
    pthread_t heavy;
    pthread_t light;
    cpu_set_t cpus;
    int cpu = sched_getcpu();

    if (argc > 1) {
        for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
            pthread_create(&light, NULL, brief, NULL);
            pthread_join(light, NULL);
        }
        return 0;
    }
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    pthread_barrier_init(&both, NULL, 2);
    start(&heavy, "heavy", &both);
    start(&light, "light", NULL);
    pthread_join(heavy, NULL);
    pthread_join(light, NULL);
    bounce(3);
    pid_t child = fork();
    if (child == 0) {
        steps(7);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    printf("%d %d %d\n", cpu, getpid(), child);
    return 0;
}
