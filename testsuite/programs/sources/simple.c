/* usage: prog [CALLS [MILLISECONDS]]. main calls work, which calls a static helper twice. */
#include "keep.h"
#include "spin.h"

#include <stdlib.h>

KEEP static long helper(long x)
{
    return x + 1;
}
KEEP long work(long x)
{
    return helper(helper(x));
}
KEEP void busy(long milliseconds)
{
    SPIN(milliseconds);
}
KEEP long unused(long x)
{
    return x;
}

int main(int argc, char **argv)
{
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    long n = 0;

    for (long i = 0; i < calls; i++)
        n = work(n);
    if (argc > 2)
        busy(strtol(argv[2], NULL, 10));
    return n != 2 * calls;
}
