/* Written for -pg. */
#include "keep.h"

#include <sys/gmon.h>

void moncontrol(int mode);
extern char __executable_start[], etext[];

KEEP int work(int x)
{
    return x + 1;
}

int main(void)
{
    monstartup((unsigned long)__executable_start, (unsigned long)etext);
    moncontrol(1);
    return work(work(0)) != 2;
}
