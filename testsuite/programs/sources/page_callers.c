/* Functions with several callers. `seldom` has nearly all of the helper's rounds, and `often`
   nearly all of its calls. `three_lines` makes 1,200,000 calls of `tick`, and `one_line` 500,000.
 */
#define _GNU_SOURCE
#include "keep.h"

#include <arctally.h>
#include <pthread.h>

static volatile long sum;

KEEP static void helper(long rounds)
{
    while (rounds--)
        sum += rounds; /* a round */
}

static inline __attribute__((always_inline)) void inlined(long rounds)
{
    while (rounds--)
        sum ^= rounds;
}

KEEP static void seldom(void)
{
    for (int i = 0; i < 10; i++)
        helper(30000000);
}

KEEP static void often(void)
{
    for (int i = 0; i < 100000; i++)
        helper(2);
    inlined(200000);
}

KEEP static void tick(void)
{
    sum++;
}

KEEP static void three_lines(void)
{
    for (int i = 0; i < 400000; i++) {
        tick();
        tick();
        tick();
    }
}

KEEP static void one_line(void)
{
    for (int i = 0; i < 500000; i++)
        tick();
}

KEEP static void aside(void)
{
    for (int i = 0; i < 7; i++)
        helper(100);
    inlined(700);
}

static void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    aside();
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    arctally_region_begin("small");
    often();
    arctally_region_end();
    seldom();
    three_lines();
    one_line();
    return 0;
}
