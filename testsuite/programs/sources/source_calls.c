/* Calls that the optimizer would remove, in each way that it has. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALWAYS __attribute__((always_inline))

static int tiny(int x)
{
    return x + 1;
}
static int twin(int x)
{
    return x + 1;
}
static void nothing(void) {}
static inline ALWAYS int forced(int x)
{
    return tiny(x);
}
inline ALWAYS int forced_without_a_copy(int x)
{
    return x + 1;
}
static inline ALWAYS int with_asm(int x)
{
    __asm__("" : : "r"(x), "i"(sizeof x));
    return forced(x);
}
__attribute__((const)) static int square(int x)
{
    return x * x;
}
__attribute__((pure)) static int first(const char *text)
{
    return text[0];
}
static int count_down(int n, int sum)
{
    return n ? count_down(n - 1, sum + 1) : sum;
}
__attribute__((optimize("O3"))) static int factorial(int n)
{
    return n ? n * factorial(n - 1) : 1;
}
static int apply(int (*function)(int), int x)
{
    return function(x);
}
__attribute__((flatten)) static int flat(int x)
{
    return twin(x);
}
static int asks(int x)
{
    int five = 5;
    return __builtin_constant_p(five) ? x : twin(x) - 1;
}
static void *worker(void *unused)
{
    for (int i = 0; i < 1000; i++)
        nothing();
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    char text[8];
    int n = 0;

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < 10; i++) {
        memcpy(text, "letters", sizeof text);
        n += tiny(0) + twin(0) + forced_without_a_copy(0) + with_asm(0) + flat(0);
        n += square(2) + square(2) + apply(twin, 0) + asks(0) + (int)strlen(text);
        (void)first(text);
        free(malloc(1));
    }
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("done\n");
    return n + count_down(20, 0) + factorial(4) != 254;
}
