/* Who holds the lock that a thread waits for, and what that holder is doing. */
#ifndef ARCTALLY_TOOL_OBSERVE_HOLDERS_H
#define ARCTALLY_TOOL_OBSERVE_HOLDERS_H

#include "looks.h"

/* The frame for the holder of the lock that `waiter` is blocked on, or NO_INDEX. */
uint32_t look_at_holder(struct outlook *outlook, const struct thread *waiter);

#endif
