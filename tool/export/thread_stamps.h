/* A profile's stamps, thread by thread and in the order of time. */
#ifndef ARCTALLY_TOOL_EXPORT_THREAD_STAMPS_H
#define ARCTALLY_TOOL_EXPORT_THREAD_STAMPS_H

#include "tool/model/model.h"

/* One thread can have several of the tally's rows, and one row can stand for several threads. */
struct thread_key {
    uint64_t host; /* a hash of its name */
    uint32_t pid, tid;
};

struct stamped_thread {
    struct thread_key key;
    const struct total_thread *row; /* the latest, of its own if it has any */
    struct table stamps;            /* struct stamp, by their ends; there is at least one */
};

static inline bool has_stamps(enum figure figure)
{
    return figure == SELF_TIME || figure == SELF_WAIT;
}

struct thread_key thread_key_of(const struct tally *tally, uint32_t origin, uint32_t tid);

/* Only the stamps that say what a thread itself did: it ran, was blocked, or waited for a CPU.
   A keyed table of struct stamped_thread, in the order in which they were first seen. */
struct table stamps_by_thread(const struct model *model);
/* Whether that table would have any. */
bool has_shown_stamps(const struct model *model);

/* The innermost of the model's nodes, which has time; or NO_INDEX for a wait for a CPU. */
uint32_t node_of_stamp(const struct model *model, const struct stamp *stamp);
/* It is printable. */
const char *stamped_thread_name(const struct stamped_thread *thread);

#endif
