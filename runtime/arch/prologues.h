/* Moves a function's first instructions elsewhere, to make room for a jump. Each folder under arch/
   implements this. */
#ifndef ARCTALLY_RUNTIME_ARCH_PROLOGUES_H
#define ARCTALLY_RUNTIME_ARCH_PROLOGUES_H

#include "lib/base/span.h"
#include "stubs.h"

enum { MOVED_PROLOGUE_SIZE = 160, FAR_JUMP_SIZE = 16 };

struct diversion {
    struct span function;
    uint64_t replacement;
    unsigned char *room; /* within a branch's reach, for MOVED_PROLOGUE_SIZE bytes of code */
    /* If a thread may be in the function, only one instruction can change. The jump may then have
       no choice of its target. This gives FAR_JUMP_SIZE bytes that start within `starts`, or NULL.
     */
    unsigned char *(*claim)(struct span starts, void *data);
    void *data;
};

/* Writes that code, and the patch that leads the function to its replacement. Returns the address
   at which the function can then be called as it was; or 0 if its start is not understood, or is
   the target of a jump. */
uint64_t move_prologue(const struct diversion *diversion, struct patch *patch);

#endif
