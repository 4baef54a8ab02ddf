/* Library work: the instructions that a call of a library's function is taken to run. The weights
   are fixed, so the sums are the same in every run and on every machine. */
#ifndef ARCTALLY_RUNTIME_WORK_H
#define ARCTALLY_RUNTIME_WORK_H

#include "meters.h"
#include "runtime/loader/rebinding.h"

#define CALL_SITE ((uint64_t)(uintptr_t)__builtin_return_address(0))

/* The functions of each set are numbered from here. */
enum { FIRST_OF_STRINGS = 0, FIRST_OF_ALLOCATORS = 64 };

extern bool counts_work;

void add_due_work(uint64_t site, const struct rebinding *function, unsigned number,
                  uint64_t instructions);

/* False if add_due_work has to do it. What an allocator calls depends on the state of the heap. */
static inline bool add_work(uint64_t site, unsigned number, uint64_t instructions)
{
    struct meters *meters = thread.meters;
    return meters && (meters->is_in_allocator ||
                      meter_add(meters, site, METER_OF_WORK + number, instructions));
}

#endif
