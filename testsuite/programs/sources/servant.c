/* Obeys one line at a time, and answers each. The API's results are printed as numbers. */
#include "../spin.h"

#include <arctally.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

void moncontrol(int mode);

static volatile long sink;
static volatile int spinning;
static pthread_t spinners[2];
static pthread_barrier_t all_spin;

KEPT void leaf(void)
{
    sink++;
}
KEPT void even(void)
{
    sink++;
}
KEPT void odd(void)
{
    sink++;
}
KEPT void burn(long milliseconds)
{
    SPIN(milliseconds);
}

static long milliseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEPT void *work(void *count)
{
    static void (*volatile const targets[])(void) = {even, odd};
    for (long i = 0; i < (long)count; i++) {
        leaf();
        targets[i % 2]();
        sink++;
    }
    return NULL;
}

KEPT void *spin(void *unused)
{
    pthread_barrier_wait(&all_spin);
    while (spinning)
        work((void *)100);
    return unused;
}

KEPT void *work_apart(void *count)
{
    work((void *)2);
    arctally_region_begin("apart");
    work(count);
    arctally_region_end();
    return work((void *)2);
}

static long run_in_thread(void *(*task)(void *), long count)
{
    pthread_t worker;
    pthread_create(&worker, NULL, task, (void *)count);
    return pthread_join(worker, NULL);
}

static long set_spinning(long wanted)
{
    spinning = (int)wanted;
    if (wanted)
        pthread_barrier_init(&all_spin, NULL, 3);
    for (int i = 0; i < 2; i++)
        wanted ? pthread_create(&spinners[i], NULL, spin, NULL) : pthread_join(spinners[i], NULL);
    if (wanted)
        pthread_barrier_wait(&all_spin);
    return 0;
}

/* Returns once a spinning thread has run for so much longer. */
static long let_spin(long milliseconds)
{
    clockid_t clock = 0;

    pthread_getcpuclockid(spinners[0], &clock);
    for (long end = milliseconds_on(clock) + milliseconds; milliseconds_on(clock) <= end;)
        usleep(1000);
    return 0;
}

/* The child obeys until it is told to leave. */
static long hand_over(void)
{
    pid_t child = fork();
    if (child)
        waitpid(child, NULL, 0);
    return getpid();
}

static long use_api(const char *verb, const char *text)
{
    struct arctally_status status;
    uint64_t calls = 0;

    if (strcmp(verb, "query") == 0) {
        int result = arctally_query(text, &calls);
        return result ? result : (long)calls;
    }
    if (strcmp(verb, "state") == 0 || strcmp(verb, "modules") == 0) {
        arctally_get_status(&status);
        return verb[0] == 's' ? status.state : (long)status.modules;
    }
    return strcmp(verb, "start") == 0      ? arctally_start(text)
           : strcmp(verb, "snapshot") == 0 ? arctally_snapshot(text)
           : strcmp(verb, "begin") == 0    ? arctally_region_begin(text)
           : strcmp(verb, "end") == 0      ? arctally_region_end()
           : strcmp(verb, "stop") == 0     ? arctally_stop()
           : strcmp(verb, "on") == 0       ? arctally_on()
           : strcmp(verb, "off") == 0      ? arctally_off()
           : strcmp(verb, "reset") == 0    ? arctally_reset()
                                           : arctally_dump();
}

static long obey(const char *verb, const char *text)
{
    static int last_errno;
    long number = text ? strtol(text, NULL, 10) : 0;

    if (strcmp(verb, "work") == 0)
        return (long)work((void *)number);
    if (strcmp(verb, "thread") == 0)
        return run_in_thread(work, number);
    if (strcmp(verb, "apart") == 0)
        return run_in_thread(work_apart, number);
    if (strcmp(verb, "spin") == 0)
        return set_spinning(number);
    if (strcmp(verb, "lap") == 0)
        return let_spin(number);
    if (strcmp(verb, "burn") == 0)
        return burn(number), 0;
    if (strcmp(verb, "fork") == 0)
        return hand_over();
    if (strcmp(verb, "system") == 0)
        return system("echo work 7 | ./prog >/dev/null"); // NOLINT(cert-env33-c)
    if (strcmp(verb, "exec") == 0)
        return execl("./prog", "./prog", NULL);
    if (strcmp(verb, "moncontrol") == 0)
        return moncontrol((int)number), 0;
    if (strcmp(verb, "errno") == 0)
        return last_errno;
    if (strcmp(verb, "leave") == 0)
        _exit(0);
    long result = use_api(verb, text);
    last_errno = errno;
    return result;
}

int main(void)
{
    char line[512];

    setvbuf(stdin, NULL, _IONBF, 0);
    while (fgets(line, sizeof line, stdin)) {
        const char *verb = strtok(line, " \n");
        printf("%ld\n", obey(verb, strtok(NULL, "\n")));
        fflush(stdout);
    }
    return 0;
}
