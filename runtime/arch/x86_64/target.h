#ifndef ARCTALLY_RUNTIME_X86_64_TARGET_H
#define ARCTALLY_RUNTIME_X86_64_TARGET_H

#include <stdint.h>

enum {
    REGISTER_COUNT = 17,
    STACK_POINTER = 7,
    RETURN_REGISTER = 16,
    REGISTER_ARGUMENTS = 6,
    PUSHED_BY_CALL = 8,
    /* Of the words that the door has saved. */
    SAVED_PAD_END = 16,
    SAVED_RETURN_ADDRESS = 17,
    /* tcbhead_t::__glibc_unused2 */
    SPARE_WORDS_OFFSET = 0x80,
    SPARE_WORDS_SIZE = 512,
};

#define SLOT_MASK INT64_C(-1)
#define ASLEEP_SLOT ARCTALLY_ASLEEP_X86_64

static inline void add_unsplit(uint64_t *counter, uint64_t amount)
{
    __asm__ volatile("addq %1, %0" : "+m"(*counter) : "r"(amount) : "cc");
}

#endif
