/* Samples of a thread that the kernel takes, and of which the thread notices nothing. */
#ifndef ARCTALLY_TOOL_WAKE_EVENT_RING_H
#define ARCTALLY_TOOL_WAKE_EVENT_RING_H

#include "tool/observe/blocked_stack.h"

/* NULL if the system forbids it. */
struct event_ring *ring_open(pid_t tid, uint64_t period_ns);
void ring_close(struct event_ring *ring);

/* Takes the next sample, and walks its stack. Returns false if there is none. */
bool ring_take(struct event_ring *ring, const struct code_map *map, struct blocked_stack *stack,
               uint32_t *cpu);

#endif
