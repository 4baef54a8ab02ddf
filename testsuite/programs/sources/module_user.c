/* Linked with module.c. Exits with _exit, so that nothing can be looked up at the end. */
#include "keep.h"

#include <stdlib.h>
#include <unistd.h>

int entry(int x);
int call_back(int (*function)(int), int x);

#ifdef REPLACE
KEEP int replaceable(int x)
{
    return x + 2;
}
#endif
#ifdef WRAP
int __real_entry(int x);
KEEP int __wrap_entry(int x)
{
    return __real_entry(x) + 0 * getppid();
}
#endif

KEEP static int callback(int x)
{
    return x;
}

int main(int argc, char **argv)
{
    int (*volatile pointer)(int) = entry;
    int n = 0;

    for (int i = 0; i < 20; i++)
        n = entry(n);
    for (int i = 0; i < 3; i++)
        n = pointer(n);
    for (int i = 0; i < 4; i++)
        n = call_back(callback, n);
    n = call_back(pointer, n);
    (argc > 1 ? _exit : exit)(n != 29);
}
