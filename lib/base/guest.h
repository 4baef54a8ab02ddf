/* What all of the runtime needs in order to work inside a hook or a signal handler. */
#ifndef ARCTALLY_LIB_BASE_GUEST_H
#define ARCTALLY_LIB_BASE_GUEST_H

#include "system.h"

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
