/* At -Os these start at odd addresses, and the busy ones are clones between idle neighbours. */
#include "keep.h"
#include "spin.h"

struct setting {
    int milliseconds, unused[15];
};
static volatile int scale = 1;

KEEP int before(int x)
{
    return x + 1;
}
__attribute__((noinline)) static void first_busy(const struct setting *setting)
{
    int milliseconds = setting->milliseconds;
    SPIN(milliseconds);
}
KEEP int between(int x)
{
    return -x;
}
__attribute__((noipa, cold)) void mark_cold(void) {}

KEEP void second_busy(int milliseconds)
{
    if (scale) {
        mark_cold();
        SPIN(milliseconds);
    }
    scale = 1;
}

int main(void)
{
    struct setting setting = {300 * scale, {0}};
    first_busy(&setting);
    second_busy(100);
    return before(between(1));
}
