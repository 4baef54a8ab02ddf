/* A handler interrupts the very counters and table that it uses, at random instructions. It runs a
 * fixed number of times.
 * calls on_alarm 2000
 * arc on_alarm work 2000
 * arc on_alarm handler_only 2000
 * arc main work 3000000
 * arc work odd 1502000
 * arc work even 1500000
 */
#include "keep.h"

#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

enum { ALARMS = 2000 };
static volatile sig_atomic_t alarms;

KEEP static int even(int x)
{
    return x;
}
KEEP static int odd(int x)
{
    return x;
}
KEEP static int handler_only(int x)
{
    return x;
}
static int (*volatile const table[])(int) = {even, odd, handler_only};

KEEP int work(int x)
{
    return table[x % 2](x);
}

__attribute__((no_instrument_function)) static void arm(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20}, NULL);
}

KEEP static void on_alarm(int number)
{
    table[2](work(1));
    if (++alarms < ALARMS)
        arm();
}

int main(void)
{
    signal(SIGALRM, on_alarm);
    arm();
    for (int i = 0; i < 3000000; i++)
        work(i);
    while (alarms < ALARMS)
        continue;
    return 0;
}
