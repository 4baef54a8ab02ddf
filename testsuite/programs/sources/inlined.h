#include "keep.h"
#include "spin.h"

#define INLINE __attribute__((always_inline))

void leaf();

namespace shop
{
INLINE inline void hot(int ms)
{
    SPIN(ms); // hot spins
}

INLINE inline void middle()
{
    for (int i = 0; i < 7; i++)
        leaf(); // middle calls leaf
    hot(300);   // middle calls hot
}
} // namespace shop
