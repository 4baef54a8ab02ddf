#include "spin.h"

__attribute__((noipa)) int sort_batch(int ms)
{
    SPIN(ms);
    return 1;
}

__attribute__((noipa)) int many_small(void)
{
    int n = 0;
    for (int i = 0; i < 18; i++)
        n += sort_batch(10);
    return n;
}

__attribute__((noipa)) int few_large(void)
{
    int n = 0;
    for (int i = 0; i < 2; i++)
        n += sort_batch(360);
    return n;
}

int main(void)
{
    return many_small() + few_large() != 20;
}
