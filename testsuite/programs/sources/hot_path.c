/* usage: hot_path KIND COUNT. Makes COUNT calls of one kind. With -DOTHER, this is the other file.
 */
#include <stdlib.h>

#define KEPT __attribute__((noipa))

#ifdef OTHER
KEPT long elsewhere(long value)
{
    return value + 1;
}
#else
long elsewhere(long value);

static volatile long sink;

__attribute__((noinline)) static long nearby(long value)
{
    sink = value;
    return value + 1;
}
KEPT static long first(long value)
{
    return value + 2;
}
KEPT static long second(long value)
{
    return value + 3;
}

static long (*volatile pointer)(long) = first;

KEPT static long call_nearby(long count)
{
    long sum = 0;
    while (count-- > 0)
        sum = nearby(sum);
    return sum;
}

KEPT static long call_elsewhere(long count)
{
    long sum = 0;
    while (count-- > 0)
        sum = elsewhere(sum);
    return sum;
}

KEPT static long call_pointer(long count)
{
    long sum = 0;
    while (count-- > 0)
        sum = pointer(sum);
    return sum;
}

KEPT static long interpret(long count)
{
    static void *const steps[] = {&&add, &&shift, &&call, &&end};
    static volatile int next[] = {1, 0};
    long sum = 0;

    goto *steps[count ? 2 : 3];
add:
    sum += count;
    goto *steps[--count ? next[0] : 3];
shift:
    sum ^= sum << 1;
    goto *steps[--count ? next[1] : 3];
call:
    sum = elsewhere(sum);
    goto *steps[next[1]];
end:
    return sum | 1;
}

int main(int argc, char **argv)
{
    long count = strtol(argv[argc - 1], NULL, 10);
    char kind = argv[1][0];

    if (kind == 'g')
        return interpret(count) == 0;
    /* Only a busy target takes the site's cache. */
    call_pointer(kind == 't' ? 1000 : 10);
    pointer = second;
    return (kind == 's' ? call_nearby : kind == 'e' ? call_elsewhere : call_pointer)(count) == 0;
}
#endif
