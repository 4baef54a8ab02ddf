/* ARCTALLY_TOGGLE: a signal that turns profiling on and off in the process that gets it. */
#ifndef ARCTALLY_RUNTIME_TOGGLE_H
#define ARCTALLY_RUNTIME_TOGGLE_H

#include <stdbool.h>

void toggle_init(bool at_start_up);
/* Has the signal ignored from now on, for a sandbox in which no handler may return. */
void toggle_disable(void);

#endif
