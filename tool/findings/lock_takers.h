/* Which functions take locks, and which only wrap the taking. A wrapper, such as Mutex::Lock or a
   guard's constructor, takes a lock and releases none: it leaves the lock to its caller. */
#ifndef ARCTALLY_TOOL_FINDINGS_LOCK_TAKERS_H
#define ARCTALLY_TOOL_FINDINGS_LOCK_TAKERS_H

#include "tool/model/model.h"

/* A function's effect is a set of these: what it does itself, or through wrappers. */
enum { TAKES_LOCK = 1, GIVES_LOCK = 2 };
enum { DEEPEST_LOCK_SEARCH = 256 };

/* The calls in plain code are not known, so its name has to tell. */
unsigned lock_effect_of_plain(const char *name);

/* A function that takes and releases leaves nothing to its caller. std::lock is an exception, since
   it releases only to try again. */
static inline unsigned lock_effect_on_caller(unsigned effect, bool is_std)
{
    return effect == (TAKES_LOCK | GIVES_LOCK) && !is_std ? 0 : effect;
}

/* Each function's effect, by the calls that were counted. It lives in the model's zone. */
const unsigned char *find_lock_effects(const struct model *model);

#endif
