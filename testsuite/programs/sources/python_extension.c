#include "keep.h"

/* Python calls these through ctypes, from several threads. */
KEEP static long triple(long x)
{
    return 3 * x;
}
KEEP long compute(long x)
{
    return triple(x) + 1;
}
