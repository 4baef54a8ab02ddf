/* Preloaded, this is relocated after the library that binds to it, so its resolver runs first. */
#include "keep.h"

KEEP static int chosen(int x)
{
    return x + 1;
}
KEEP static int is_wanted(void)
{
    return 1;
}
KEEP static int (*pick(void))(int)
{
    return is_wanted() ? chosen : 0;
}
int replaceable(int) __attribute__((ifunc("pick")));
