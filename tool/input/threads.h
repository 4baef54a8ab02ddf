/* What reports call a tally's threads and processes. */
#ifndef ARCTALLY_TOOL_INPUT_THREADS_H
#define ARCTALLY_TOOL_INPUT_THREADS_H

#include "lib/profile/tally.h"

static inline bool is_several_threads(const struct total_thread *thread)
{
    return thread->flags & (THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES);
}

/* Whether titles need the host to tell threads apart. */
bool has_several_hosts(const struct tally *tally);
const char *thread_title(const struct tally *tally, const struct total_thread *thread,
                         bool with_host);
const char *process_title(const struct tally *tally, const struct total_thread *thread,
                          bool with_host);

/* By ID, or by a pattern for its name. A sum of several threads has neither. */
bool thread_matches(const struct total_thread *thread, const char *pattern);

#endif
