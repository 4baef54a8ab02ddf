/* Obeys one order a line, and answers each: `work N`, `first CPU`, `second CPU`, `load PATH`,
   or `fill N`, which calls two functions that libc picks through an ifunc. */
#include "keep.h"
#include "spin.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

KEEP void work(void) {}

KEEP void never_called(void) {}

KEEP void first(void)
{
    SPIN(300);
}

KEEP void second(void)
{
    SPIN(150);
}

char block[1 << 22];

KEEP void fill(size_t size)
{
    memset(block, (int)time(NULL), size);
}

static void move_to(long cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        abort();
}

int main(void)
{
    char order[16], word[256];

    while (scanf("%15s %255s", order, word) == 2) {
        long number = strtol(word, NULL, 10);
        if (strcmp(order, "work") == 0) {
            while (number-- > 0)
                work();
        } else if (strcmp(order, "fill") == 0) {
            while (number-- > 0)
                fill(sizeof block);
        } else if (strcmp(order, "load") == 0) {
            ((int (*)(int))dlsym(dlopen(word, RTLD_NOW), "entry"))(1);
        } else {
            move_to(number);
            (strcmp(order, "first") == 0 ? first : second)();
        }
        puts("done");
        fflush(stdout);
    }
    return 0;
}
