/* What all of the runtime needs in order to work inside a hook or a signal handler. */
#ifndef ARCTALLY_LIB_BASE_GUEST_H
#define ARCTALLY_LIB_BASE_GUEST_H

#include "system.h"

/* The shared structures are plain, since files and assembly use them too. */
#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)
#define FETCH_ADD(word, value) __atomic_fetch_add(&(word), value, __ATOMIC_ACQ_REL)
#define FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
/* On failure, `expected` gets the word's value. */
#define COMPARE_AND_SWAP(word, expected, value)                                                    \
    __atomic_compare_exchange_n(&(word), &(expected), value, false, __ATOMIC_ACQ_REL,              \
                                __ATOMIC_ACQUIRE)

/* Zeroed private memory that is never given back, or NULL. Takes no lock. */
void *take_memory(size_t size);
/* Makes sure that small pieces can be taken for a while with no system call. */
void reserve_memory(void);

/* A lasting copy, or NULL if the working directory is gone. */
const char *absolute_path(const char *path);

/* Returns the mask to restore. A sandbox may forbid this: see guarded_block. */
uint64_t block_signals(void);
void restore_signals(uint64_t mask);

enum {
    /* glibc keeps this one for itself, as SIGSETXID. Its functions won't block it, or let a program
       handle it. */
    RESERVED_SIGNAL = 33,
    LAST_SIGNAL = 64,
};

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

#endif
