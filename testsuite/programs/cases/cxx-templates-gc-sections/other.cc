#include "shapes.h"

extern "C" int defined_nowhere();

/* The link succeeds only if this function is collected. */
extern "C" int never_used()
{
    return defined_nowhere() + 1;
}

extern "C" __attribute__((noipa)) int other_unit()
{
    int n = 0;
    for (int i = 0; i < 200; i++)
        n += doubled(1);
    return n + count_sides(Triangle(), 5) + count_sides(Square(), 7);
}
