/* The test renames these functions after linking. Function n is called n + 1 times. */
#include "keep.h"
#include "spin.h"

#define DEFINE(name)                                                                               \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        SPIN(20);                                                                                  \
    }

DEFINE(name0)
DEFINE(name1)
DEFINE(name2)
DEFINE(name3)
DEFINE(name4)

int main(void)
{
    static void (*volatile const functions[])(void) = {name0, name1, name2, name3, name4};

    for (int n = 0; n < 5; n++)
        for (int i = 0; i <= n; i++)
            functions[n]();
    return 0;
}
