/* What the runtime does around one kind of call that the program makes. Like those calls, all of it
   is safe in a signal handler and in a child of vfork, and leaves errno alone. */
#ifndef ARCTALLY_RUNTIME_NOTICE_H
#define ARCTALLY_RUNTIME_NOTICE_H

#include "runtime/arch/detours.h"

/* For a call of `syscall`, the arguments are those after the number. */
struct notice {
    /* May change the arguments or the function. Returns whether `after` has to follow. */
    bool (*before)(struct detour *call, uint64_t *arguments);
    void (*after)(struct detour *call, const uint64_t *arguments);
};

/* Most of these functions return an int, whose upper half is anything. */
static inline bool has_failed(const struct detour *call)
{
    return (int)call->result == -1;
}

#endif
