/* What `record --wall` sees; see docs/waits.md. Its file is a total whose frames have causes. */
#ifndef ARCTALLY_LIB_LAYOUT_WAITS_H
#define ARCTALLY_LIB_LAYOUT_WAITS_H

#include <stdint.h>

#define WAITS_SUFFIX ".waits"
/* A total like any other, with the time that the keeper has sampled from outside. */
#define OUTSIDE_SUFFIX ".outside"
/* Likewise, with one tracer's system calls. */
#define TRACE_SUFFIX ".trace"

/* New kinds go at the end, past OLD_WAIT_ELAPSED. */
enum wait_kind {
    WAIT_OTHER,
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_CONDITION,
    WAIT_JOIN,
    WAIT_SLEEP,
    WAIT_READ,
    WAIT_WRITE,
    WAIT_POLL,
    WAIT_CHILD,
    WAIT_HIDDEN, /* the observer may not look; the object says why */
    /* These have no stack, but for a holder that runs. */
    WAIT_CPU,
    WAIT_RUNNING,
    WAIT_KINDS,
    /* In totals up to version 2, its frame has MEASURE_ELAPSED_NS and MEASURE_LOOKS. */
    OLD_WAIT_ELAPSED = WAIT_RUNNING + 1,
};

#define CAUSE_BIT (UINT64_C(1) << 63)

/* What a frame's time stands for. */
struct total_cause {
    uint64_t id; /* a hash of the rest, with CAUSE_BIT */
    uint32_t kind, object;
    /* With `is_holder`, the stack is that of the lock's holder, the time is still the waiter's,
       and these say what the holder was doing. */
    uint32_t is_holder, holder_kind, holder_object;
    uint32_t is_estimate; /* the stack is only likely to be a holder's, or only one function of a
                             system call's */
    uint32_t is_syscall, has_failed, syscall_number; /* a system call's object is its name */
    uint32_t spare;
};

enum { WATCHED_LOCKS = 8, HELD_STACK_DEPTH = 509 };

/* Nobody outside can walk the stack of a thread that runs. So the observer names the locks that
   have waiters in the arena, and a thread that is sampled while it holds one leaves its stack. */
struct lock_watch {
    uint64_t owner_word; /* the address at which the lock has its holder's thread ID, or 0 */
    uint64_t stack;      /* the address of a struct held_stack in the holder's process, or 0 */
};

/* A mutex's first word lies this far before its owner's, and is 1 while nobody waits. */
enum { MUTEX_OWNER_OFFSET = 8, MUTEX_UNCONTENDED = 1 };

/* With this bit, a watch's word is the futex on which a rwlock's writer waits for its readers. They
   have left no ID, so every thread that is sampled meanwhile leaves its stack. */
enum { WATCH_OF_READERS = 1, WRITER_AWAITS_READERS = 2 };

struct held_stack {
    uint64_t serial; /* odd while it is being written */
    uint64_t owner_word;
    uint64_t depth;
    uint64_t places[HELD_STACK_DEPTH]; /* as in the arena; the innermost first */
};

#endif
