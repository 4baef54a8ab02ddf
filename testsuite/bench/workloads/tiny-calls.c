#include <stdio.h>
__attribute__((noipa)) static long leaf(long x)
{
    return x * 3 + 1;
}
__attribute__((noipa)) static long fib(long n)
{
    return n < 2 ? leaf(n) : fib(n - 1) + fib(n - 2);
}
int main()
{
    printf("%ld\n", fib(39));
}
