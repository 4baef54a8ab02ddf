/* Arithmetic, atomic operations and the bare system call, which all the rest builds on. */
#ifndef ARCTALLY_LIB_BASE_BASICS_H
#define ARCTALLY_LIB_BASE_BASICS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#include "arch/x86_64/syscall.h"
#elif defined(__aarch64__)
#include "arch/aarch64/syscall.h"
#else
#error "arctally supports x86-64 and AArch64"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The shared structures are plain, since files and assembly use them too. */
#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)
#define FETCH_ADD(word, value) __atomic_fetch_add(&(word), value, __ATOMIC_ACQ_REL)
#define FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
/* On failure, `expected` gets the word's value. */
#define COMPARE_AND_SWAP(word, expected, value)                                                    \
    __atomic_compare_exchange_n(&(word), &(expected), value, false, __ATOMIC_ACQ_REL,              \
                                __ATOMIC_ACQUIRE)

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static inline uint64_t min_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif
