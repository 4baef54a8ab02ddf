/* Keeps work from being counted twice, where one metered function calls another. */
#ifndef ARCTALLY_RUNTIME_ASIDE_H
#define ARCTALLY_RUNTIME_ASIDE_H

#include "runtime/core/thread.h"

/* What a library's function calls between these two is not metered. The mark is a position on the
   stack, since a signal handler may jump out. */
struct aside {
    struct meters *meters;
    uint16_t mark;
};

__attribute__((always_inline)) static inline uint16_t stack_mark(void)
{
    return (uint16_t)((uintptr_t)__builtin_dwarf_cfa() >> 8) | 1;
}

__attribute__((always_inline)) static inline struct aside put_meters_aside(void)
{
    struct aside aside = {thread.meters, thread.unmetered_mark};

    thread.unmetered_mark = stack_mark();
    STORE(thread.meters, NULL);
    return aside;
}

static inline void take_meters_back(struct aside aside)
{
    thread.unmetered_mark = aside.mark;
    if (!thread.meters)
        STORE(thread.meters, aside.meters);
}

/* An address in the allocator, which may be instrumented itself. */
extern uint64_t allocator_code;

/* Whether that code is instrumented, and so can't be what such a function runs. */
bool is_programs_own(uint64_t site);

__attribute__((always_inline)) static inline bool are_meters_aside(uint64_t site)
{
    enum { DEEPEST = 64 };

    if (thread.unmetered_mark &&
        ((uint16_t)(thread.unmetered_mark - stack_mark()) > DEEPEST || is_programs_own(site)))
        thread.unmetered_mark = 0;
    return thread.unmetered_mark != 0;
}

#endif
