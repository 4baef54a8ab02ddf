#include "spin.h"
#include <signal.h>

__attribute__((noipa)) int compute(int x)
{
    SPIN(20);
    return x + 1;
}

int main(void)
{
    int n = 0;
    for (int sig = 1; sig < NSIG; sig++)
        signal(sig, SIG_DFL);
    for (int i = 0; i < 10; i++)
        n = compute(n);
    return n != 10;
}
