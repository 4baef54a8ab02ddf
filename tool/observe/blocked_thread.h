/* What has been read of a thread that is blocked. */
#ifndef ARCTALLY_TOOL_OBSERVE_BLOCKED_THREAD_H
#define ARCTALLY_TOOL_OBSERVE_BLOCKED_THREAD_H

#include "blocked_stack.h"
#include "subjects.h"

struct blocked_thread {
    const struct subjects *subjects;
    struct thread *thread;
    struct blocked_call call;
    struct blocked_stack stack;
    int directory;     /* the profile's */
    struct zone *zone; /* for the object's name */
};

#endif
