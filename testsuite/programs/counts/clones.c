/* Functions that the optimizer copies, splits and renames, each after a neighbour that must not get
 * their calls.
 * calls neighbour 1
 * calls by_value 40
 * calls with_constant 60
 * calls sometimes_cold 100
 * arc sometimes_cold rare 4
 * arc main with_constant 60
 * arc split split absent
 * arc split step 120
 * calls split 30
 * calls aliased 5
 */
#include "keep.h"

struct record {
    int used, unused[15];
};
static volatile int seed = 1;

KEEP int neighbour(int x)
{
    return x + 1;
}
__attribute__((noinline)) static int by_value(const struct record *record)
{
    return record->used * seed;
}
__attribute__((noinline)) static int with_constant(int x, int factor)
{
    return x * factor + seed;
}
__attribute__((noipa, cold)) int rare(int x)
{
    return x;
}
KEEP int step(int x)
{
    return x + seed;
}

KEEP int sometimes_cold(int i)
{
    int n = seed;
    if (i % 25 == 0)
        n += rare(0) * seed;
    return n * seed;
}

/* Its first test is split off and inlined, so only calls that get past it are sure to survive. */
int split(int x)
{
    if (__builtin_expect(x < 0, 1))
        return 0;
    x = step(x) * seed + seed;
    x = step(x) * seed + seed;
    x = step(x) * seed + seed;
    return step(x) * seed + seed;
}

KEEP int aliased(int x)
{
    return x + 1;
}
int other_name(int) __attribute__((alias("aliased")));

int main(void)
{
    int (*volatile whole)(int) = split;
    int (*volatile renamed)(int) = other_name;
    struct record record = {seed, {0}};
    int n = neighbour(0);

    for (int i = 0; i < 40; i++)
        n += by_value(&record);
    for (int i = 0; i < 30; i++)
        n += with_constant(seed, 3) + with_constant(seed, 5);
    for (int i = 0; i < 100; i++)
        n += sometimes_cold(i);
    for (int i = 0; i < 30; i++)
        n += whole(0);
    for (int i = 0; i < 5; i++)
        n += renamed(0);
    return n != 686;
}
