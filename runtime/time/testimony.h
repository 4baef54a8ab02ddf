/* Reads the calling thread's counters of a call that is on its stack. */
#ifndef ARCTALLY_RUNTIME_TESTIMONY_H
#define ARCTALLY_RUNTIME_TESTIMONY_H

#include "lib/profile/witnesses.h"
#include "runtime/loader/objects.h"

enum { CACHED_OBJECTS = 16, CACHED_WITNESSES = 128 };

/* Starts zeroed, but for `lane`. */
struct witness_cache {
    const struct arena_lane *lane;
    struct object *objects[CACHED_OBJECTS];
    struct cached_witnesses {
        uint64_t place; /* the end of a call, or the start of a function */
        const struct description *description;
        struct witnesses witnesses;
    } entries[CACHED_WITNESSES];
};

/* For a struct call_sighting, whose `data` is the cache. */
uint64_t testimony_of_thread(void *cache, uint64_t site, uint64_t callee);

#endif
