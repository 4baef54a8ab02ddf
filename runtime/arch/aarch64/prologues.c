#include "runtime/arch/prologues.h"

/* A function's first instruction may be its landing pad and sign its return address at once. */
// NOLINTNEXTLINE(readability-non-const-parameter): the other processor writes there
uint64_t move_prologue(struct span function, uint64_t replacement, unsigned char *room,
                       struct patch *patch)
{
    (void)function, (void)replacement, (void)room, (void)patch;
    return 0;
}
