/* usage: prog ROUNDS LIBRARY... Loads, calls and unloads each library in turn, from one call site:
 * the first once, the second twice, and so on. Prints whether an address was used again. */
#include "keep.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef int unary(int);

KEEP static int invoke(unary *function, int x)
{
    return function(x) + 1;
}

int main(int argc, char **argv)
{
    unary *last = NULL;
    int was_reused = 0;

    for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
        for (int i = 2; i < argc; i++) {
            void *library = dlopen(argv[i], RTLD_LAZY);
            if (!library)
                return 1;
            unary *function = ((unary * (*)(void)) dlsym(library, "address_of_inner"))();
            if (!function)
                return 1;
            was_reused |= function == last;
            last = function;
            for (int call = 1; call < i; call++)
                invoke(function, 0);
            dlclose(library);
        }
    puts(was_reused ? "reused" : "not reused");
    return 0;
}
