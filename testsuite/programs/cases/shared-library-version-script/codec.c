#include "spin.h"

__attribute__((noipa)) static int codec_block(int x)
{
    SPIN(30);
    return x + 1;
}

__attribute__((noipa, visibility("default"))) int codec_run(int (*progress)(int))
{
    int n = 0;
    for (int i = 0; i < 4; i++)
        n = progress(codec_block(n));
    return n - 8;
}
