/* Calls through pointers: one target and many, in tail position, with every argument register in
 * use, to libc, and back from libc.
 * arc apply twice 300
 * arc apply thrice 200
 * arc apply negate 100
 * arc apply abs 50
 * arc forward twice 40
 * arc forward negate 2
 * arc main weigh 9
 * arc main sum 9
 * arc <outside> compare 1
 * calls twice 340
 * calls compare 1
 */
#include "keep.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

typedef int unary(int);
struct holder {
    long padding;
    unary *function;
};

KEEP static int twice(int x)
{
    return 2 * x;
}
KEEP static int thrice(int x)
{
    return 3 * x;
}
KEEP int negate(int x)
{
    return -x;
}

KEEP static int apply(unary *function, int times)
{
    int total = 0;
    for (int i = 0; i < times; i++)
        total += function(1);
    return total;
}

KEEP int forward(const struct holder *holder, int x)
{
    return holder->function(x);
}

KEEP static double weigh(long a, long b, long c, long d, long e, long f, long g, long h, double i,
                         double j, double k, double l, double m, double n, double o, double p)
{
    return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h) + i + 2 * j + 3 * k +
           4 * l + 5 * m + 6 * n + 7 * o + 8 * p;
}

KEEP static double sum(long a, long b, long c, long d, long e, int count, ...)
{
    double total = (double)(a + b + c + d + e);
    va_list rest;
    va_start(rest, count);
    while (count-- > 0)
        total += va_arg(rest, double);
    va_end(rest);
    return total;
}

KEEP static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(void)
{
    __typeof__(weigh) *volatile weigher = weigh;
    __typeof__(sum) *volatile summer = sum;
    int pair[] = {2, 1};
    int n = apply(twice, 300) + apply(thrice, 200) + apply(negate, 100) + apply(abs, 50);

    for (int i = 0; i < 42; i++)
        n += forward(&(struct holder){0, i % 21 ? twice : negate}, 1);
    for (int i = 0; i < 9; i++)
        if (weigher(1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8) != 408 ||
            summer(1, 2, 3, 4, 5, 3, 0.5, 1.5, 3.0) != 20)
            return 1;
    return n != 1228 || lfind(&pair[0], pair, &(size_t){2}, sizeof *pair, compare) != pair;
}
