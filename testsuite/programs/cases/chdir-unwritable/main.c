#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((noipa)) int before_move(int x)
{
    return x + 1;
}
__attribute__((noipa)) int after_move(int x)
{
    return x + 1;
}

int main(void)
{
    int n = 0;

    for (int i = 0; i < 30; i++)
        n = before_move(n);
    /* Not even root can create a file in a directory that has been removed. */
    if (mkdir("spool", 0700) || chdir("spool") || rmdir("../spool"))
        return 2;
    clearenv();
    for (int i = 0; i < 70; i++)
        n = after_move(n);
    return n != 100;
}
