/* Compares the time that the samples stand for with the CPU time that the process has used. */
#ifndef ARCTALLY_RUNTIME_CPU_TIME_H
#define ARCTALLY_RUNTIME_CPU_TIME_H

#include "lib/store/arena.h"

/* Starts the comparison anew: time used before now is not this process's to report. */
void cpu_time_reset(void);

void cpu_time_add_sampled(uint64_t nanoseconds);

/* Records the difference so far in the calling thread's lane. Signals must be blocked. */
void cpu_time_settle(struct arena_lane *lane);

#endif
