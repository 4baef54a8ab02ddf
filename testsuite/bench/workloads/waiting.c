/* Says that it has started, and waits for the end of its input. */
#include <stdio.h>

int main(void)
{
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}
