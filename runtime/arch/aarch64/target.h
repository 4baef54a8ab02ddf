#ifndef ARCTALLY_RUNTIME_AARCH64_TARGET_H
#define ARCTALLY_RUNTIME_AARCH64_TARGET_H

#include <stdint.h>

enum {
    REGISTER_COUNT = 32,
    STACK_POINTER = 31,
    RETURN_REGISTER = 30,
    REGISTER_ARGUMENTS = 8,
    PUSHED_BY_CALL = 0,
    /* Of the words that the door has saved. */
    SAVED_PAD_END = 30,
    SAVED_RETURN_ADDRESS = 15,
    /* The rest of the padding that struct pthread starts with. */
    SPARE_WORDS_OFFSET = 16,
    SPARE_WORDS_SIZE = 176,
};

/* Hooks keep marks in a slot's top byte, which a load ignores. */
#define SLOT_MASK (INT64_MAX >> 7)
#define ASLEEP_SLOT ARCTALLY_ASLEEP_AARCH64

static inline void add_unsplit(uint64_t *counter, uint64_t amount)
{
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

#endif
