/* What the functions on a thread's stack say about the futex that it waits on. */
#ifndef ARCTALLY_TOOL_OBSERVE_FUTEX_HINTS_H
#define ARCTALLY_TOOL_OBSERVE_FUTEX_HINTS_H

#include "blocked_thread.h"

enum primitive {
    UNKNOWN_PRIMITIVE,
    /* The C library makes the system call for these itself. */
    POSIX_MUTEX,
    POSIX_RWLOCK,
    POSIX_CONDITION,
    POSIX_JOIN,
    POSIX_SEMAPHORE,
    POSIX_BARRIER,
    POSIX_ONCE,
    /* The C++ library makes it through `syscall`. */
    STD_FUTURE,
    STD_GUARD,
    STD_LATCH,
    STD_BARRIER,
    STD_SEMAPHORE,
    STD_ATOMIC,
    PRIMITIVES
};

struct futex_hint {
    enum primitive primitive;
    bool is_raw;       /* the call came through `syscall` */
    bool is_c_library; /* it is known to be the C library's own */
};

struct futex_hint find_futex_hint(const struct blocked_thread *blocked);

#endif
