#include "keep.h"
#include "spin.h"

static volatile int sink;

static KEEP void step(void)
{
    sink++;
}

KEEP void in_library(void (*callback)(int), int depth)
{
    step();
    if (depth == 0)
        SPIN(100);
    else
        callback(depth - 1);
    sink++;
}
