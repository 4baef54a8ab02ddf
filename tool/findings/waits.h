/* What threads waited for: each object with its waiters and holders, and each thread's life. */
#ifndef ARCTALLY_TOOL_FINDINGS_WAITS_H
#define ARCTALLY_TOOL_FINDINGS_WAITS_H

#include "tool/model/model.h"

/* Its time while it was anywhere on the stack. */
struct waiting_function {
    uint64_t function;
    uint64_t nanoseconds;
    uint32_t last_frame; /* + 1 */
};

/* The stacks that share their lines of the program's own code, and for holders what they did. */
struct wait_site {
    uint64_t key;
    /* Of one of them: a holder's innermost node, or the one that names a waiter. That is its
       innermost in the program's own code, and for a lock the first past the wrappers. */
    uint32_t node;
    uint64_t node_ns; /* the time of its stack, which is the longest */
    struct cause cause;
    struct amount amount;
};

struct wait {
    uint64_t key;
    enum wait_kind kind;
    const char *object;
    struct amount amount;
    struct table waiters, holders; /* struct waiting_function, the most time first */
    struct table sites, holds;     /* struct wait_site, likewise */
    size_t thread_count;           /* 0 where the profile does not tell threads apart */
    const char *thread_name;       /* if they share one, but for a number; else "" */
    uint64_t idle_ns;              /* in threads that did next to nothing else */
    /* The most that one of its threads ran, times its share of that thread's life. Of idle waits,
       those of the threads that do the work come first. */
    uint64_t work_ns;
};

struct life {
    uint64_t key[2];
    const struct total_thread *thread;
    uint64_t nanoseconds, parts[WAIT_KINDS];
};

struct waits {
    const struct model *model;
    struct table all;   /* struct wait: the likeliest causes of slowness first */
    struct table lives; /* struct life */
    /* For each of the tally's frames, the index in `all` + 1 of the wait that it adds to, or 0. */
    const uint32_t *wait_of_frame;
    uint64_t elapsed_ns, rounds, running_ns;
    const unsigned char *lock_effects; /* by function, if any wait is for a lock */
};

/* Of the stacks that hold a selected function. The profile has to keep counts by thread. With
   `parts_idle`, one object can be two waits: a worker's back-off is then apart from a housekeeper's
   sleep. */
const struct waits *find_waits(const struct model *model, const bool *is_selected, bool parts_idle);

const char *wait_kind_name(enum wait_kind kind);
/* Whether it is the kind of wait in which a thread has nothing to do. */
bool is_idle(const struct wait *wait);
/* Whether a wait of this kind is that, whatever else its thread does. */
bool is_idle_kind(enum wait_kind kind);
/* The one that best explains where the elapsed time went, or NULL if none stands out. */
const struct wait *leading_wait(const struct waits *waits);
/* Whether threads that have work to do were blocked in one wait for long enough to matter. */
bool is_held_up(const struct waits *waits);

/* The first node from `node` outwards that is of the program's own source, or NO_INDEX. */
uint32_t own_node(const struct model *model, uint32_t node);
/* The same for a stack that waits. For a lock, it is the first past the wrappers. */
uint32_t waiting_node(const struct waits *waits, enum wait_kind kind, uint32_t node);
/* Whether a node of a holder's stack is of a function that may have taken the lock. */
bool takes_locks(const struct waits *waits, const struct wait *wait, uint32_t node);
/* The node that is likeliest to have done so, or NO_INDEX if the stack is all plain. */
uint32_t taking_node(const struct waits *waits, const struct wait *wait,
                     const struct wait_site *hold);

#endif
