/* Does what each line of its input says, and then answers with a line. */
#include "keep.h"
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

KEEP void leaf(void) {}

KEEP void branch(void)
{
    for (int i = 0; i < 3; i++)
        leaf();
}

KEEP void burn(long milliseconds)
{
    SPIN(milliseconds);
}

KEEP void around_burn(long milliseconds)
{
    burn(milliseconds);
    __asm__ volatile(""); /* no tail call */
}

int main(int argc, char **argv)
{
    char line[64];

    (void)argc;
    setvbuf(stdin, NULL, _IONBF, 0);
    while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        long number = strtol(line + 1, NULL, 10);
        if (line[0] == 'c')
            for (long i = 0; i < number; i++)
                branch();
        else if (line[0] == 'b')
            around_burn(number);
        else if (line[0] == 'x')
            execv(argv[0], argv);
    }
    return 0;
}
