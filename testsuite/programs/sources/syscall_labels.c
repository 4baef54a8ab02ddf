/* getppid: 30 calls in the thread "worker", N in the region "load", and 5 elsewhere. chdir fails 3
   times in the region. With a second argument it then reads its input to the end, and for each byte
   makes 7 more calls of getppid and prints a line. */
#define _GNU_SOURCE
#include "keep.h"

#include <arctally.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

KEEP static void ask(long times)
{
    while (times-- > 0)
        getppid();
}

KEEP static void miss(int times)
{
    while (times-- > 0 && chdir("missing") != 0)
        continue;
}

KEEP static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    ask(30);
    return unused;
}

KEEP static void load(long times)
{
    ask(times);
    miss(3);
}

int main(int argc, char **argv)
{
    pthread_t worker;
    char byte = 0;

    if (argc < 2 || pthread_create(&worker, NULL, work, NULL) != 0)
        return 1;
    pthread_join(worker, NULL);
    arctally_region_begin("load");
    load(strtol(argv[1], NULL, 10));
    arctally_region_end();
    ask(5);
    while (argc > 2 && read(0, &byte, 1) == 1) {
        ask(7);
        if (write(1, "\n", 1) != 1)
            return 1;
    }
    return 0;
}
