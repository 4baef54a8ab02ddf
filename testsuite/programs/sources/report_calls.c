/* usage: prog ROUNDS. The tests find lines by the comments at their ends. */
#include "keep.h"
#include "spin.h"

#include <stdlib.h>

static volatile int sink;

KEEP void leaf(void)
{
    sink++;
}

KEEP void often(void)
{
    sink += 2;
}

KEEP void seldom(void)
{
    sink += 3;
}

KEEP void never(void)
{
    sink += 4;
}

KEEP void dispatch(void (*target)(void))
{
    target(); /* indirect */
    sink++;
}

static inline __attribute__((always_inline)) void inner(void)
{
    SPIN(200);
    leaf();
}

static inline __attribute__((always_inline)) void outer(void)
{
    inner();
}

KEEP __attribute__((cold)) void rare(void)
{
    sink += 5;
}

KEEP void busy(int is_unusual)
{
    outer(); /* inlined */
    if (is_unusual) {
        rare();    /* cold call */
        SPIN(100); /* cold spin */
    }
    sink++; /* last */
}

#ifdef REBUILT
KEEP void added(void)
{
    sink += 6;
}
#else
KEEP void removed(void)
{
    sink += 7;
}
#endif

int main(int argc, char **argv)
{
    long rounds = strtol(argv[1], NULL, 10);

    for (long i = 0; i < rounds; i++)
        leaf(); /* first site */
    for (long i = 0; i < 4 * rounds; i++)
        dispatch(i % 4 ? often : seldom);
    leaf(); /* second site */
    if (argc > 2)
        busy(1); /* spins */
#ifdef REBUILT
    added();
#else
    removed();
#endif
    return 0;
}
