#include "inlined.h"

KEEP void leaf()
{
    asm("");
}

KEEP void second()
{
    shop::hot(100);
}
