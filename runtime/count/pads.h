/* Wakes dormant code, and puts it back to sleep. The runtime's lock must be held. */
#ifndef ARCTALLY_RUNTIME_PADS_H
#define ARCTALLY_RUNTIME_PADS_H

#include "modules.h"

/* What can't be woken is noted in the profile. */
void pads_wake(struct attachment *attachment);

/* For all modules. The first returns an error if some code stays woken. */
int pads_sleep_all(void);
void pads_wake_all(void);

#endif
