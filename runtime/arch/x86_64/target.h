#ifndef ARCTALLY_RUNTIME_X86_64_TARGET_H
#define ARCTALLY_RUNTIME_X86_64_TARGET_H

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_COUNT = 17,
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
    RETURN_REGISTER = 16,
    REGISTER_ARGUMENTS = 6,
    PUSHED_BY_CALL = 8,
    PROTECTION_GRAIN = 4096,
    /* Of the words that the door has saved. */
    SAVED_PAD_END = 16,
    SAVED_RETURN_ADDRESS = 17,
    /* tcbhead_t::__glibc_unused2 */
    SPARE_WORDS_OFFSET = 0x80,
    SPARE_WORDS_SIZE = 512,
};

#define SLOT_MASK INT64_C(-1)
#define ASLEEP_SLOT ARCTALLY_ASLEEP_X86_64

/* Stores those that a call preserves, by their DWARF numbers, and returns its own address. */
__attribute__((always_inline)) static inline uint64_t keep_registers(uint64_t *values)
{
    uint64_t pc = 0;
    __asm__ volatile("movq %%rbx, 24(%1); movq %%rbp, 48(%1); movq %%rsp, 56(%1)\n"
                     "movq %%r12, 96(%1); movq %%r13, 104(%1); movq %%r14, 112(%1)\n"
                     "movq %%r15, 120(%1); 1: leaq 1b(%%rip), %0"
                     : "=a"(pc)
                     : "D"(values)
                     : "memory");
    return pc;
}

/* Here its callers count on nothing but the ABI. */
struct kept_by_strlen {
    char nothing;
};

static inline struct kept_by_strlen save_for_strlen(void)
{
    return (struct kept_by_strlen){0};
}

static inline void restore_for_strlen(struct kept_by_strlen kept)
{
    (void)kept;
}

static inline void add_unsplit(uint64_t *counter, uint64_t amount)
{
    __asm__ volatile("addq %1, %0" : "+m"(*counter) : "er"(amount) : "cc");
}

static inline bool subtract_to_below_zero(int32_t *value, int32_t amount)
{
    bool is_negative = false;
    __asm__("subl %2, %0" : "+m"(*value), "=@ccs"(is_negative) : "ir"(amount));
    return is_negative;
}

#endif
