#include "spin.h"

struct item {
    int weight, spare[7];
};
static volatile int seed = 1;

/* Not noipa: the point is that the compiler replaces these with renamed copies. */
__attribute__((noinline)) static int weigh(const struct item *item)
{
    int weight = item->weight;
    SPIN(10);
    return weight;
}

__attribute__((noinline)) static int scale(int x, int factor)
{
    return x * factor + seed;
}

__attribute__((noipa, cold)) int complain(int x)
{
    return x + 1;
}

__attribute__((noipa)) int inspect(int i)
{
    int n = 0;
    if (i % 10 == 0) {
        n = complain(n);
        n += seed;
    }
    return n + seed;
}

int main(void)
{
    struct item item = {seed};
    int n = 0;

    for (int i = 0; i < 30; i++)
        n += weigh(&item);
    for (int i = 0; i < 200; i++)
        n += scale(seed, 3) + inspect(i);
    return n != 1070;
}
