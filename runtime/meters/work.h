/* Library work: the instructions that a call of a library's function is taken to run. The weights
   are fixed, so the sums are the same in every run and on every machine. */
#ifndef ARCTALLY_RUNTIME_WORK_H
#define ARCTALLY_RUNTIME_WORK_H

#include "meters.h"
#include "runtime/loader/rebinding.h"

#define CALL_SITE ((uint64_t)(uintptr_t)__builtin_return_address(0))

/* Every call that handles few bytes weighs less. */
enum { LITTLE_WORK = 256 };

extern bool counts_work __attribute__((visibility("hidden")));

/* A site that reaches several functions, by a pointer or a tail call, has one meter for all. */
void add_work(uint64_t site, const struct rebinding *function, uint64_t instructions);

/* These two return false if add_work has to do it. */
__attribute__((always_inline)) static inline bool add_work_quickly(uint64_t site,
                                                                   uint64_t instructions)
{
    return meter_add_quickly(thread.meters, site, METER_OF_WORK, instructions);
}

__attribute__((always_inline)) static inline bool add_little_work(uint64_t site,
                                                                  int32_t instructions)
{
    struct meter *meter = meter_at_hand(thread.meters, site, METER_OF_WORK);
    return meter && meter_take_little(meter, instructions);
}

#endif
