/* Moves a function's first instructions elsewhere, to make room for a jump. Each folder under arch/
   implements this. */
#ifndef ARCTALLY_RUNTIME_ARCH_PROLOGUES_H
#define ARCTALLY_RUNTIME_ARCH_PROLOGUES_H

#include "lib/base/span.h"
#include "stubs.h"

enum { MOVED_PROLOGUE_SIZE = 96 };

/* Writes that many bytes of code at `room`, and the patch that leads the function to `replacement`.
   Returns the address at which the function can then be called as it was; or 0 if its start is not
   understood, or is the target of a jump. */
uint64_t move_prologue(struct span function, uint64_t replacement, unsigned char *room,
                       struct patch *patch);

#endif
