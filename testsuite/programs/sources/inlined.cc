// Of 1,000 ms, `hot` has 600: 300 inlined into first(), 100 inlined into second(), and 200 in its
// real copy. Another 200 are in a lambda that std::for_each runs, and 200 in main itself.
#include "inlined.h"

#include <algorithm>

void second();

KEEP void first()
{
    shop::middle(); // first calls middle
    asm("");
}

int main()
{
    void (*volatile pointer)(int) = shop::hot;
    const int one[] = {200};

    first();
    second();
    pointer(200);
    std::for_each(one, one + 1, [](int ms) INLINE { SPIN(ms); }); // the lambda
    SPIN(200);                                                    // main spins
    return 0;
}
