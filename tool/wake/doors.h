/* The doors of a running process, and the pads that lead to them. */
#ifndef ARCTALLY_TOOL_WAKE_DOORS_H
#define ARCTALLY_TOOL_WAKE_DOORS_H

#include "lease.h"
#include "survey.h"

#define SUMMONS_SET(remote, address, field, value)                                                 \
    REMOTE_SET(remote, address, struct summons, field, value)

/* A thread that still waits knocks again. */
bool forget_knock(struct lease *lease);

/* All of struct summons up to its wish. */
enum { SUMMONS_HEAD_SIZE = offsetof(struct summons, wish) };
/* The address of the runtime's, by the modules' doors or else the mailbox; or 0. */
uint64_t find_summons(const struct remote *remote, const struct table *modules);
/* The result lasts until the next call, and is NULL on failure. */
const struct summons *read_summons(const struct remote *remote, uint64_t address);

/* Shuts the doors for writing, drops the modules that are going, and waits for the runtime to end
   what it is doing. Fails if it does not. */
bool hold_doors(const struct remote *remote, struct table *modules);
/* Leads the pads to their door, or has them do nothing. The doors must be held. */
bool arm_pads(const struct remote *remote, const struct table *modules, bool arms);
/* Gives the doors a state, and keeps their leases. */
void set_doors(const struct remote *remote, const struct table *modules, uint8_t state);
/* Ends the leases. With `summons` the doors lead there by themselves, and without they are shut. */
void leave_doors(const struct remote *remote, const struct table *modules, uint64_t summons,
                 uint8_t state);

#endif
