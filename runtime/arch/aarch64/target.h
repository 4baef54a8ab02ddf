#ifndef ARCTALLY_RUNTIME_AARCH64_TARGET_H
#define ARCTALLY_RUNTIME_AARCH64_TARGET_H

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_COUNT = 32,
    FRAME_POINTER = 29,
    STACK_POINTER = 31,
    RETURN_REGISTER = 30,
    REGISTER_ARGUMENTS = 8,
    PUSHED_BY_CALL = 0,
    PROTECTION_GRAIN = 16, /* that of memory tags */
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

/* Stores those that a call preserves, by their DWARF numbers, and returns its own address. */
__attribute__((always_inline)) static inline uint64_t keep_registers(uint64_t *values)
{
    uint64_t pc = 0;
    __asm__ volatile("stp x19, x20, [%1, 152]; stp x21, x22, [%1, 168]; stp x23, x24, [%1, 184]\n"
                     "stp x25, x26, [%1, 200]; stp x27, x28, [%1, 216]; stp x29, x30, [%1, 232]\n"
                     "mov x16, sp; str x16, [%1, 248]; adr %0, ."
                     : "=r"(pc)
                     : "r"(values)
                     : "x16", "memory");
    return pc;
}

/* glibc's rawmemchr counts on strlen to leave these two alone. */
struct kept_by_strlen {
    uint64_t x14, x15;
};

static inline struct kept_by_strlen save_for_strlen(void)
{
    struct kept_by_strlen kept;
    __asm__ volatile("mov %0, x14; mov %1, x15" : "=r"(kept.x14), "=r"(kept.x15) : : "memory");
    return kept;
}

static inline void restore_for_strlen(struct kept_by_strlen kept)
{
    __asm__ volatile("mov x14, %0; mov x15, %1" : : "r"(kept.x14), "r"(kept.x15) : "memory");
}

static inline void add_unsplit(uint64_t *counter, uint64_t amount)
{
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

static inline bool subtract_to_below_zero(int32_t *value, int32_t amount)
{
    return (*value -= amount) < 0;
}

#endif
