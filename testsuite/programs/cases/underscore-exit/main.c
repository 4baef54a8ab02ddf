#include <unistd.h>

__attribute__((noipa)) int step(int x)
{
    return x + 1;
}
__attribute__((noipa, noreturn)) void leave(int status)
{
    _exit(status);
}

int main(void)
{
    int n = 0;
    for (int i = 0; i < 1234; i++)
        n = step(n);
    leave(n == 1234 ? 7 : 1);
}
