#include "spin.h"

int codec_run(int (*progress)(int));

__attribute__((noipa)) int on_progress(int x)
{
    SPIN(10);
    return x + 1;
}

int main(void)
{
    int bad = 0;
    for (int i = 0; i < 5; i++)
        bad |= codec_run(on_progress);
    return bad != 0;
}
