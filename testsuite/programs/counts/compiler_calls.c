/* Calls that appear, and calls that vanish, only after the last GIMPLE pass.
 * arc divide __divti3 25
 * arc cut_short memcpy absent
 * calls cut_short 25
 */
#include "keep.h"

KEEP __int128 divide(__int128 a, __int128 b)
{
    return a / b;
}

KEEP void cut_short(char *to, const char *from)
{
    __builtin_memcpy(to, from, 16);
}

int main(void)
{
    char text[16];
    int n = 0;

    for (int i = 0; i < 25; i++) {
        n += (int)divide(6, 3);
        cut_short(text, "fifteen letters");
    }
    return n != 50 || text[0] != 'f';
}
