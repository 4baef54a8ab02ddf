/* A keeper's lease on a door, which keeps its module loaded and its threads waiting. All writes to
   a module go through one, since anything may be in its place once it has been unloaded. */
#ifndef ARCTALLY_TOOL_WAKE_LEASE_H
#define ARCTALLY_TOOL_WAKE_LEASE_H

#include "lib/layout/summons.h"
#include "remote.h"

struct lease {
    const struct remote *remote;
    uint64_t address;          /* of the door */
    struct arctally_door door; /* as it was last read */
    bool is_of_runtime;        /* whose door has no `self`, and is never unloaded */
};

#define DOOR_SET(lease, field, value)                                                              \
    lease_write(lease, (lease)->address + offsetof(struct arctally_door, field),                   \
                &(__typeof__((lease)->door.field)){value}, sizeof(lease)->door.field)

/* This process's number, by which it knows the doors that it has leased. */
uint32_t keeper_number(void);
struct timespec lease_clock(void);

/* Fails if the module's destructor has run, and then ends our lease so that it can be unloaded. */
bool read_door(const struct remote *remote, uint64_t address, struct arctally_door *door);
/* For a door or a board. */
bool is_leased_by_other(const struct remote *remote, uint64_t address);

/* A child that was forked as we wrote a lease has our hold on its board. */
void end_inherited_hold(const struct remote *remote, uint64_t board);

/* Fails if the module is going, or another keeper is taking a lease. */
bool lease_take(struct lease *lease, const struct remote *remote, uint64_t address);
/* Reads a door that we have taken and not left, and renews its lease when that is due. A module
   that has been loaded anew is not ours. */
bool lease_find(struct lease *lease, const struct remote *remote, uint64_t address);
/* Takes or renews the lease on the runtime's own door. Fails once the memory is gone. */
bool lease_runtime(struct lease *lease, const struct remote *remote, uint64_t address);

/* Writes to the door's module. Fails if the lease is near its end and can't be renewed. */
bool lease_write(struct lease *lease, uint64_t address, const void *buffer, size_t size);
void lease_end(struct lease *lease);

#endif
