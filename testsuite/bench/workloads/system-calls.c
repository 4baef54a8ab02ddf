/* Makes its argument's number of writes, each through stdio and from a few frames down. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static int print_at_depth(int depth, long number)
{
    int length = depth ? print_at_depth(depth - 1, number) : printf("%ld\n", number);
    return length > 0 ? length : -1;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        if (print_at_depth(4, left) < 0)
            return 1;
    return 0;
}
