/* usage: prog SIZE... Sorts that many numbers and drops the repeated ones, in a region for each.
   -DQUADRATIC searches all the numbers kept so far, and -DAPART only changes what is inlined. */
#include <arctally.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "keep.h"

enum { MOST = 1 << 16 };
static unsigned numbers[MOST], spare[MOST];

/* NOLINTNEXTLINE(misc-no-recursion) */
KEEP static void sort(unsigned *all, size_t count)
{
    size_t half = count / 2, left = 0, right = half;

    if (count < 2)
        return;
    sort(all, half);
    sort(all + half, count - half);
    for (size_t i = 0; i < count; i++)
        spare[i] =
            right == count || (left < half && all[left] <= all[right]) ? all[left++] : all[right++];
    memcpy(all, spare, count * sizeof *all);
}

KEEP static size_t drop_repeats(size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        size_t at = kept ? kept - 1 : 0;
#ifdef QUADRATIC
        for (at = 0; at < kept && spare[at] != numbers[i]; at++) /* the search */
            ;
#endif
        if (at == kept || spare[at] != numbers[i])
            spare[kept++] = numbers[i];
    }
    return kept;
}

#ifdef APART
KEEP
#endif
    static unsigned
    scramble(unsigned seed)
{
    return seed * 1664525 + 1013904223;
}

KEEP void never_called(void)
{
    puts("never");
}

int main(int argc, char **argv)
{
    for (int round = 1; round < argc; round++) {
        size_t count = strtoul(argv[round], NULL, 10) % MOST;
        char name[32];
        snprintf(name, sizeof name, "size/%zu", count);
        arctally_region_begin(name);
        for (size_t i = 0; i < count; i++)
            numbers[i] = scramble(i ? numbers[i - 1] : 1);
        sort(numbers, count);
        printf("%zu\n", drop_repeats(count));
        arctally_region_end();
    }
    return 0;
}
