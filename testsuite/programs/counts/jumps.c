/* Every way of reaching a call other than in a straight line, each of which may find the hooks'
 * scratch register overwritten.
 * arc by_switch step 700
 * arc by_goto step 30
 * arc by_asm step 200
 * arc by_longjmp step 30
 * arc crowded step 50
 * arc crowded plain 50
 * arc <outside> reached_from_plain 50
 */
#include "keep.h"

#include <setjmp.h>
#include <unistd.h>

#ifdef __x86_64__
#define SPOIL_SCRATCH() __asm__ volatile("xor %r11d, %r11d")
#else
#define SPOIL_SCRATCH() __asm__ volatile("mov x16, 0")
#endif

static volatile int one = 1;
static jmp_buf back;

__attribute__((noinline)) static int step(int x)
{
    return x + one;
}

KEEP int by_switch(int n, int choice)
{
    switch (choice) {
    case 0:
        n += getppid() < 0;
        /* fall through */
    case 1:
        return step(n) * one;
    case 2:
        return step(n + 1) - one;
    case 3:
        return step(n + 2) - 2 * one;
    case 4:
        return step(n + 3) - 3 * one;
    case 5:
        return step(n + 4) - 4 * one;
    default:
        return step(n + 5) - 5 * one;
    }
}

KEEP int by_goto(int n)
{
    static void *const targets[] = {&&spoil, &&count, &&done};
count:
    n = step(n);
    goto *targets[n == 30 ? 2 : n % 2];
spoil:
    n += getppid() < 0;
    goto *targets[one];
done:
    return n;
}

KEEP int by_asm(int n)
{
    n = step(n);
    SPOIL_SCRATCH();
    return step(n) * one;
}

KEEP int by_longjmp(void)
{
    volatile int n = 0;
    setjmp(back);
    n = step(n);
    if (n < 30)
        longjmp(back, 1);
    return n;
}

__attribute__((noinline)) static int reached_from_plain(int x)
{
    return x * one;
}
__attribute__((noinline, no_instrument_function)) static int plain(int x)
{
    return reached_from_plain(x) + 1;
}

/* With -fipa-ra these values stay in scratch registers across the calls. */
KEEP long crowded(const volatile long *in)
{
    long a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6];
    long h = in[0], i = in[1], j = in[2], k = in[3], l = in[4], m = in[5], n = in[6];
    long called = plain(step(0));
    return called * (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g) +
           (h ^ called) * (i ^ called) + (j ^ called) * (k ^ called) +
           (l ^ called) * (m ^ called) * (n ^ called);
}

int main(void)
{
    static const long values[] = {1, 2, 3, 4, 5, 6, 7};
    int n = 0;

    for (int i = 0; i < 700; i++)
        n = by_switch(n, i % 7);
    for (int i = 0; i < 100; i++)
        n = by_asm(n);
    for (int i = 0; i < 50; i++)
        if (crowded(values) != 426)
            return 1;
    return n != 900 || by_goto(0) != 30 || by_longjmp() != 30;
}
