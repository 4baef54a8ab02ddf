/* Reads an arena's heaps. */
#ifndef ARCTALLY_LIB_STORE_ARENA_HEAPS_H
#define ARCTALLY_LIB_STORE_ARENA_HEAPS_H

#include "arena_parts.h"

/* Bytes that a stack holds; or with a `measure`, a step of the whole heap's curve. */
struct heap_level {
    uint32_t lane, frame;
    arena_ref region;
    uint64_t measure;
    struct total_frame amounts; /* with a use and a cause */
};

/* A LIST of those. Each stack that ever held a block has live bytes, if only 0, so that a log
   learns of their fall. */
struct table list_heap_levels(struct reader *reader);

#endif
