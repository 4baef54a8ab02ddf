/* A keeper's lease on a door, which keeps its module loaded and its threads waiting. */
#ifndef ARCTALLY_TOOL_WAKE_LEASE_H
#define ARCTALLY_TOOL_WAKE_LEASE_H

#include "lib/layout/summons.h"
#include "remote.h"

#define DOOR_SET(remote, address, field, value)                                                    \
    REMOTE_SET(remote, address, struct arctally_door, field, value)

/* This process's number, by which it knows the doors that it has leased. */
uint32_t keeper_number(void);
struct timespec lease_clock(void);

/* Fails if the module's destructor has run, and then ends the lease so that it can be unloaded. */
bool read_door(const struct remote *remote, uint64_t address, struct arctally_door *door);
/* Writes a lease, unless `door` has a fresh one. Fails if the process has no vDSO. */
bool renew_lease(const struct remote *remote, uint64_t address, const struct arctally_door *door);

#endif
