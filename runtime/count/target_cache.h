/* Fills the cache that lets an indirect call site count one busy target without the table. */
#ifndef ARCTALLY_RUNTIME_TARGET_CACHE_H
#define ARCTALLY_RUNTIME_TARGET_CACHE_H

#include <stdint.h>

/* For the calling thread, which must have a lane. A cache is never emptied, so it takes only a
 * target that can't be unloaded. */
void offer_target(uint64_t site, uint64_t target);

#endif
