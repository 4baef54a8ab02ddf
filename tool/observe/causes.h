/* From a blocked thread's system call and stack to what it waits for. */
#ifndef ARCTALLY_TOOL_OBSERVE_CAUSES_H
#define ARCTALLY_TOOL_OBSERVE_CAUSES_H

#include "blocked_thread.h"

/* For a lock that names its holder, `owner_word` gets where it does; else 0. */
struct cause find_cause(const struct blocked_thread *blocked, uint64_t *owner_word);

#endif
