/* For each line of input, ten functions do steady work. With "burst" one more does too, and with
   "helper" another does through the helper that all of them use. */
#include <stdio.h>

#include "keep.h"
#include "spin.h"

KEEP static void helper(int milliseconds)
{
    SPIN(milliseconds);
}

#define STEADY(n)                                                                                  \
    KEEP static void steady_##n(void)                                                              \
    {                                                                                              \
        SPIN(6);                                                                                   \
        helper(3);                                                                                 \
    }
#define TEN(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9)
#define CALL(n) steady_##n();

TEN(STEADY)

KEEP static void burst(void)
{
    SPIN(100);
}

KEEP static void through_helper(void)
{
    helper(120);
}

int main(void)
{
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        TEN(CALL)
        if (line[0] == 'b')
            burst();
        if (line[0] == 'h')
            through_helper();
        puts("done");
    }
    return 0;
}
