#include "keep.h"
#include "spin.h"

static volatile int sink;

/* The program has a function of this name too. */
KEEP static void twin(void)
{
    SPIN(10);
}

void library_work(void)
{
    for (int i = 0; i < 4; i++)
        twin();
    sink++;
}
