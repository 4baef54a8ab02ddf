/* Turns the counting of library work and of allocations on. The runtime's lock must be held. */
#ifndef ARCTALLY_RUNTIME_METERING_H
#define ARCTALLY_RUNTIME_METERING_H

/* For a module in blocks mode. */
void meter_library_work(void);

/* For each profile that the process enters. Allocations are counted if the settings say so. */
void metering_begin(void);

#endif
