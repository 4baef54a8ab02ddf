/* usage: sleeper thread|entries ADDRESS SIZE PROFILE. Puts itself to sleep in one of the two ways,
   and fails if its counters change after that. Then it wakes, and works 100 rounds. */
#include <arctally.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noipa))

extern char image_start[] __asm__("__ehdr_start");

static volatile long sink;

KEPT static void nearby(void)
{
    sink++;
}
KEPT void external(void)
{
    sink++;
}
KEPT static void even(void)
{
    sink += 2;
}
KEPT static void odd(void)
{
    sink += 3;
}

static void (*volatile const targets[])(void) = {even, odd};

KEPT static void *work(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++) {
        nearby();
        external();
        targets[i % 2]();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static char before[1 << 16];
    pthread_t thread;

    if (argc != 5)
        return 2;
    const char *counters = image_start + strtoul(argv[2], NULL, 16);
    size_t size = strtoul(argv[3], NULL, 16);
    if (argv[1][0] == 'e')
        work((void *)600000);
    else if (pthread_create(&thread, NULL, work, (void *)1) != 0 || pthread_join(thread, NULL) != 0)
        return 2;

    memcpy(before, counters, size);
    work((void *)1000);
    if (memcmp(before, counters, size) != 0 || arctally_start(argv[4]) != ARCTALLY_OK)
        return 1;
    work((void *)100);
    return 0;
}
