/* Tells the C library's locks, conditions and joins apart, which all wait on a futex. */
#ifndef ARCTALLY_TOOL_OBSERVE_FUTEX_CAUSES_H
#define ARCTALLY_TOOL_OBSERVE_FUTEX_CAUSES_H

#include "blocked_thread.h"

struct cause find_futex_cause(const struct blocked_thread *blocked, uint64_t *owner_word);

#endif
