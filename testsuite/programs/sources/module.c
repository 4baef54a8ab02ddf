/* A library. NAME and STEP make the function that its entry leads to differ between builds. */
#include "keep.h"

#ifndef NAME
#define NAME inner
#define STEP 1
#endif

KEEP static int NAME(int x)
{
    return x + STEP;
}
KEEP int replaceable(int x)
{
    return x + 1;
}
KEEP int entry(int x)
{
    return NAME(x) * (replaceable(0) > 0);
}
KEEP int call_back(int (*function)(int), int x)
{
    return function(x) + 1;
}
int (*address_of_inner(void))(int)
{
    return NAME;
}
