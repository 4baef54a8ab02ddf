/* Each shape of call that a reader could add up wrongly, with time enough to be sampled. */
#include "keep.h"
#include "spin.h"

#include <stdlib.h>

void library_work(void);

static volatile int sink;

KEEP static void twin(void)
{
    SPIN(30);
}

KEEP static void heavy(void)
{
    SPIN(300);
}

KEEP static void tiny(void)
{
    sink++;
}

KEEP static void recursive(int depth) /* NOLINT(misc-no-recursion) */
{
    SPIN(10);
    if (depth > 1)
        recursive(depth - 1);
    sink++;
}

static void pong(int depth);

KEEP static void ping(int depth) /* NOLINT(misc-no-recursion) */
{
    SPIN(10);
    pong(depth);
    sink++;
}

KEEP static void pong(int depth) /* NOLINT(misc-no-recursion) */
{
    SPIN(10);
    if (depth > 1)
        ping(depth - 1);
    sink++;
}

KEEP static void tail_callee(void)
{
    SPIN(60);
}

KEEP static void tail_caller(void)
{
    tail_callee();
}

KEEP static int compare(const void *a, const void *b)
{
    SPIN(30);
    return *(const int *)a - *(const int *)b;
}

int main(void)
{
    heavy();
    twin();
    recursive(6);
    ping(3);
    tail_caller();
    for (int i = 0; i < 2; i++) {
        int pair[] = {2, 1};
        qsort(pair, 2, sizeof *pair, compare);
        library_work();
    }
    for (int i = 0; i < 12345; i++)
        tiny();
    return 0;
}
