/* Uses its time under many frames. */
#include "keep.h"
#include "spin.h"

static volatile int sink;

KEEP static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 1)
        descend(depth - 1);
    else
        SPIN(100);
    sink++;
}

int main(void)
{
    descend(20000);
    return 0;
}
