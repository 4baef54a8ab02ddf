/* Every system call of ours passes here, and is not made if one of the program's seccomp filters
   might punish it. It fails with EPERM instead, so a sandbox looks like any other refusal. */
#ifndef ARCTALLY_LIB_BASE_GUARD_H
#define ARCTALLY_LIB_BASE_GUARD_H

#include "filters.h"

#include <stdint.h>

long guarded_call(long number, long a, long b, long c, long d, long e, long f);

/* Whether the calling thread may make this call with any arguments. */
bool may_call(long number);
/* Whether it may with these, and zeros for the rest. */
bool may_call_with(long number, long a, long b, long c);

/* Blocks these signals, unless that could not be undone. Returns what guarded_unblock takes: the
   former mask, in which the bits of signals that can't be blocked say whether this has worked. */
uint64_t guarded_block(uint64_t signals);
void guarded_unblock(uint64_t mask);
bool are_signals_blocked(uint64_t mask);

enum filter_scope {
    FILTER_OF_THREAD, /* and of the threads that it may start */
    FILTER_OF_PROCESS,
    FILTER_OF_CHILD, /* which runs on the calling thread's memory, as after vfork */
};

struct filter {
    struct filter *older;
    const void *installer; /* its thread pointer */
    const struct sock_filter *code;
    uint32_t length, serial;
    enum filter_scope scope;
    /* One that is announced binds all but its installer, which has to prepare for it. */
    enum { FILTER_ANNOUNCED, FILTER_IN_FORCE, FILTER_WITHDRAWN } state;
};

/* Keeps a copy of the code, with no system call. One that is NULL or too long allows nothing. */
struct filter *guard_announce(const struct sock_filter *code, size_t length,
                              enum filter_scope scope);
struct filter *guard_newest(void);
/* For a filter that is in force already, and may be known. */
void guard_learn(const struct sock_filter *code, size_t length);

/* A thread that ran before we came may have filters that we have not seen. While there is such a
   doubt, only a thread that is trusted makes any call. */
void guard_doubt_threads(bool doubts);
void guard_trust_thread(void);
bool guard_is_thread_in_doubt(void);

/* Those that have been judged and are not over, in all threads. A guarded_block counts as one until
   it is undone. */
int guard_calls_under_way(void);

/* Says that the calling thread exists by now, and so can't inherit a filter that comes later. */
void guard_meet_thread(void);
/* In a new child, where the other threads are gone. */
void guard_forget_parent(void);

/* Whether a child of vfork may be running in the calling thread's place. */
bool guard_is_in_child(void);
void guard_set_in_child(bool is_in_child);

#endif
