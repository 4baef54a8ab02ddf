/* Static functions hand the address of their counters back to their callers. These calls come from
 * an inline function, from plain code, from asm, and past code that takes the register.
 * calls inner 1111110
 * arc local inner 1111110
 * arc shared<1> local 10
 * arc <outside> from_plain 100
 * arc by_table local 1000
 * arc crowded local 10000
 * arc after_library local 100000
 * arc catches local 1000000
 * arc main ends_in_library 7
 * calls from_asm 3
 * arc from_asm counted_from_asm 3
 */
#include "keep.h"

#include <cstdlib>
#include <cstring>

static volatile long sink;
static const char *volatile text = "text";

KEEP static void inner()
{
    sink++;
}

KEEP static void local()
{
    inner();
    sink++;
}

template <int amount> KEEP void shared()
{
    local();
    sink += amount;
}

KEEP static void from_plain()
{
    local();
    sink++;
}

__attribute__((noipa, no_instrument_function)) static void plain()
{
    from_plain();
    sink++;
}

KEEP static void by_table(int choice)
{
    switch (choice) {
    case 0:
        sink += static_cast<long>(strlen(text));
        break;
    case 1:
        sink *= 3;
        break;
    case 2:
        inner();
        return;
    case 3:
        sink ^= 5;
        break;
    case 4:
        sink -= 7;
        break;
    default:
        sink /= 2;
    }
    local();
    sink++;
}

KEEP static long crowded(const volatile long *in)
{
    local();
    long a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6], h = in[7],
         i = in[8], j = in[9], k = in[10], l = in[11];
    return in[0] + a * l + b * k + c * j + d * i + e * h + f * g;
}

KEEP static void after_library(int round)
{
    if (round % 3 == 0)
        sink += static_cast<long>(strlen(text));
    local();
    sink++;
}

KEEP static long ends_in_library()
{
    return strtol(text, nullptr, 10);
}

KEEP static void throws(int round)
{
    if (round % 10000 == 0)
        throw round;
}

KEEP static void catches(int round)
{
    try {
        throws(round);
    } catch (int) {
        sink++;
    }
    local();
    sink++;
}

KEEP static void counted_from_asm()
{
    sink++;
}

static void from_asm() __asm__("from_asm");
KEEP static void from_asm()
{
    counted_from_asm();
    sink++;
}

int main()
{
    static volatile long numbers[12];

    for (int i = 0; i < 10; i++)
        shared<1>();
    for (int i = 0; i < 100; i++)
        plain();
    for (int i = 0; i < 1000; i++)
        by_table(i % 5 == 2 ? 5 : i % 5);
    for (int i = 0; i < 10000; i++)
        sink += crowded(numbers);
    for (int i = 0; i < 100000; i++)
        after_library(i);
    for (int i = 0; i < 1000000; i++)
        catches(i);
    for (int i = 0; i < 7; i++)
        sink += ends_in_library();
    from_asm();
    for (int i = 0; i < 2; i++)
#ifdef __x86_64__
        __asm__ volatile("xor %%r11d, %%r11d; call from_asm" ::
                             : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
                               "memory", "cc");
#else
        from_asm();
#endif
    return 0;
}
