/* For programs whose first argument chooses one of several functions to run. */
#include "keep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            perror(#condition);                                                                    \
            exit(99);                                                                              \
        }                                                                                          \
    } while (0)

#define SCENE(name)                                                                                \
    if (strcmp(argv[1], #name) == 0)                                                               \
    name(argc > 2 ? strtol(argv[2], NULL, 10) : 0)

KEEP static long direct(long x)
{
    return x + 1;
}
KEEP static long pointed_at(long x)
{
    return x + 1;
}

/* Makes `count` calls of each kind. */
KEEP static void work(long count)
{
    long (*volatile pointer)(long) = pointed_at;
    for (long n = 0; n < 2 * count;)
        n = pointer(direct(n));
}
