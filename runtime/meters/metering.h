/* Turns the counting of library work and of allocations on. The runtime's lock must be held. */
#ifndef ARCTALLY_RUNTIME_METERING_H
#define ARCTALLY_RUNTIME_METERING_H

#include <stdbool.h>

/* For a module in blocks mode. */
void meter_library_work(bool at_start_up);

/* For each profile that the process enters. Allocations are counted if the settings say so. */
void metering_begin(bool at_start_up);
/* For a process that has fallen asleep. */
void metering_end(void);

#endif
