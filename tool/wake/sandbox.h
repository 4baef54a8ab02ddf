/* Whether a thread's seccomp filters let the runtime in. What can't be shown counts as a no. */
#ifndef ARCTALLY_TOOL_WAKE_SANDBOX_H
#define ARCTALLY_TOOL_WAKE_SANDBOX_H

#include "guest.h"
#include "lib/layout/summons.h"

struct filter_census {
    unsigned threads, filtered;
    bool are_alike; /* in their number of filters */
};

struct filter_census count_filters(pid_t pid);

/* What can be told before any thread has come to a door. */
bool may_read_filters(pid_t pid, struct failure *failure);

/* The filters of the thread with that thread pointer, which has to be waiting at a door: the kernel
   shows them only of a thread that is stopped, and there a stop disturbs nothing. A failure
   with no message is worth another try. */
bool read_filters(pid_t pid, uint64_t thread_pointer, struct filter_set *filters,
                  struct failure *failure);

/* Whether the thread waits in vfork. Whoever knocks in its name is then its child, which is another
   process and has filters of its own. */
bool is_lent_to_child(pid_t pid, uint64_t thread_pointer);

/* For the calls that a door and a guest make before the runtime can judge its own. */
bool filters_let_in(const struct filter_set *filters, struct guest_size size,
                    struct failure *failure);

/* Whether each of the first set is in the second, which is NULL for none. */
bool are_filters_among(const struct filter_set *some, const struct filter_set *known);

#endif
