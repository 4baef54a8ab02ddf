/* Keeps the slow paths and the signal handlers out while arctally_start and arctally_stop rearrange
   the runtime. A slow path or handler that finds the gate closed does not wait: it does nothing,
   since profiling is off. */
#ifndef ARCTALLY_RUNTIME_GATE_H
#define ARCTALLY_RUNTIME_GATE_H

#include <stdbool.h>

/* If this returns true, gate_leave has to follow. Calls may nest. */
bool gate_enter(void);
void gate_leave(void);
/* A signal that has waited comes as it is unblocked, and its handler may never return. So whoever
   blocks signals does it before entering, and may ask this first. */
bool gate_is_closed(void);

/* Waits for those inside to leave. */
void gate_close(void);
void gate_open(void);

/* In a new child, where the other threads are gone. */
void gate_forget_parent(bool closes);

#endif
