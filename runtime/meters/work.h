/* Library work: the instructions that a call of a library's function is taken to run. The weights
   are fixed, so the sums are the same in every run and on every machine. */
#ifndef ARCTALLY_RUNTIME_WORK_H
#define ARCTALLY_RUNTIME_WORK_H

#include "meters.h"
#include "runtime/loader/rebinding.h"

#define CALL_SITE ((uint64_t)(uintptr_t)__builtin_return_address(0))

#define INLINED __attribute__((always_inline)) static inline
/* For a busy replacement. Its usual way then takes as few of the processor's fetches as it can. */
#define BUSY_FRAME UNSEEN_FRAME __attribute__((aligned(64)))

/* Every call that handles few bytes weighs less. */
enum { LITTLE_WORK = 256 };

extern bool counts_work __attribute__((visibility("hidden")));

/* A site that reaches several functions, by a pointer or a tail call, has one meter for all. */
void add_work(uint64_t site, const struct rebinding *function, uint64_t instructions);

/* These two return false if add_work has to do it.

   On x86-64 this is meter_at_hand and meter_take_little written out, since GCC's form is too long
   for memcpy's replacement to fit 64 bytes. If a sample is due, it leaves the gap used up. */
INLINED bool add_little_work(uint64_t site, uint64_t instructions)
{
#ifdef __x86_64__
#define IN_FRONT(member) "i"((int)offsetof(struct front_meter, member) - FRONT_SIZE + 1)
    __asm__ goto(
        "lea (%[site], %[site], %c[factor] - 1), %%rax\n\t"
        "or %[others], %%rax\n\t"
        "add %[meters], %%rax\n\t"
        "jnc %l[refused]\n\t"
        "cmp %c[open_site](%%rax), %[site]\n\t"
        "jne %l[refused]\n\t"
        "subl %k[amount], %c[left](%%rax)\n\t"
        "js %l[refused]\n\t"
        "mov %c[count](%%rax), %%rax\n\t"
        "addq %[amount], (%%rax)"
        :
        : [site] "r"(site), [amount] "er"(instructions), [meters] "m"(thread.meters),
          [factor] "i"(SITE_FACTOR), [others] "i"(~FRONT_MASK), [open_site] IN_FRONT(open_site),
          [left] IN_FRONT(meter.left), [count] IN_FRONT(meter.count)
        : "rax", "cc", "memory"
        : refused);
    return true;
refused:
    return false;
#else
    struct meter *meter = meter_at_hand(thread.meters, site, METER_OF_WORK);
    return meter && meter_take_little(meter, instructions);
#endif
}

INLINED bool add_work_quickly(uint64_t site, uint64_t instructions)
{
    return __builtin_expect(instructions < LITTLE_WORK, 1)
               ? add_little_work(site, instructions)
               : meter_add_quickly(thread.meters, site, METER_OF_WORK, instructions);
}

#endif
