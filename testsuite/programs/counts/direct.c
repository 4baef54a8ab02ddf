/* Direct calls, recursion of both kinds, calls to libc, and a function that is never called.
 * calls leaf 1089
 * calls fibonacci 177
 * calls never absent
 * arc <outside> main 1
 * arc main leaf 1000
 * arc main fibonacci 1
 * arc fibonacci fibonacci 176
 * arc fibonacci leaf 89
 * arc main is_even 1
 * arc is_even is_odd 6
 * arc is_odd is_even 5
 * arc main getppid 7
 */
#include "keep.h"

#include <unistd.h>

static volatile int sink;

KEEP static int leaf(int x)
{
    return x + 1;
}
KEEP int never(int x)
{
    return x - 1;
}

KEEP static int fibonacci(int n)
{
    int result = n < 2 ? leaf(0) : fibonacci(n - 1) + fibonacci(n - 2);
    sink = result;
    return result;
}

int is_odd(int n);
KEEP int is_even(int n)
{
    return n == 0 ? 1 : is_odd(n - 1);
}
KEEP int is_odd(int n)
{
    return n == 0 ? 0 : is_even(n - 1);
}

int main(int argc, char **argv)
{
    int n = 0;
    for (int i = 0; i < 1000; i++)
        n = leaf(n);
    for (int i = 0; i < 7; i++)
        sink = getppid();
    if (argc > 5)
        n = never(n);
    return n != 1000 || fibonacci(10) != 89 || is_even(11);
}
