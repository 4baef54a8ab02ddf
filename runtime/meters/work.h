/* Library work: the instructions that a call of a library's function is taken to run. The weights
   are fixed, so the sums are the same in every run and on every machine. */
#ifndef ARCTALLY_RUNTIME_WORK_H
#define ARCTALLY_RUNTIME_WORK_H

#include "meters.h"
#include "runtime/loader/rebinding.h"

#define CALL_SITE ((uint64_t)(uintptr_t)__builtin_return_address(0))

/* The functions of each set are numbered from here. */
enum { FIRST_OF_STRINGS = 0, FIRST_OF_ALLOCATORS = 64 };

extern bool counts_work __attribute__((visibility("hidden")));

/* A site reaches several functions only by a pointer or a tail call. Some may then share a meter.
 */
static inline unsigned kind_of_work(unsigned number)
{
    return METER_OF_WORK + number % (METER_KINDS - METER_OF_WORK);
}

void add_work(uint64_t site, const struct rebinding *function, unsigned number,
              uint64_t instructions);

/* False if add_work has to do it. */
__attribute__((always_inline)) static inline bool add_work_quickly(uint64_t site, unsigned number,
                                                                   uint64_t instructions)
{
    struct meters *meters = thread.meters;
    return __builtin_expect(meters != NULL, 1) &&
           meter_add_quickly(meters, site, kind_of_work(number), instructions);
}

#endif
