/* usage: peak-memory PROGRAM [ARGUMENT...]. Ends the program's output with its peak resident KB.
   A child's peak starts at its parent's size, so the parent has to be this small. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct rusage usage;
    int status = 0;

    pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        execv(argv[1], argv + 1);
        _exit(127);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
        return 1;
    printf("\n%ld\n", usage.ru_maxrss);
    return 0;
}
