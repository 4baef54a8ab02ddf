/* Copies the installed runtime into memory that a door has mapped. So the process needs no file of
   ours, and its loader takes no part. */
#ifndef ARCTALLY_TOOL_WAKE_GUEST_H
#define ARCTALLY_TOOL_WAKE_GUEST_H

#include "remote.h"

struct guest_size {
    uint64_t code, all;
};

/* Reads the runtime, unless that has been done. */
bool guest_prepare(struct guest_size *size, struct failure *failure);

/* Returns the address of its struct summons, or 0. */
uint64_t guest_install(const struct remote *remote, uint64_t memory);

#endif
