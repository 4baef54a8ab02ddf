/* Storage that belongs to one lane: single chunks, and take-only pools that grow by chunks. */
#ifndef ARCTALLY_RUNTIME_POOL_H
#define ARCTALLY_RUNTIME_POOL_H

#include "lib/store/arena.h"

enum { POOL_FIRST_CHUNK = 32 };

/* From the arena, or failing that from plain memory, with the loss noted. 0 if both fail. */
arena_ref lane_take(struct arena_lane *lane, enum chunk_type type, uint64_t detail, uint64_t size);

/* The index of a zeroed item, counting from 1; or 0. An item never moves. */
uint32_t pool_take(struct arena_pool *pool, struct arena_lane *lane, enum chunk_type type,
                   size_t item_size);

static inline unsigned pool_chunk_of(uint64_t index)
{
    return 63 - (unsigned)__builtin_clzll(index / POOL_FIRST_CHUNK + 1);
}

static inline uint64_t pool_first_in(unsigned chunk)
{
    return POOL_FIRST_CHUNK * ((UINT64_C(1) << chunk) - 1);
}

/* NULL if the item's chunk is not there. */
static inline void *pool_at(const struct arena_pool *pool, uint32_t index, size_t item_size)
{
    unsigned chunk = pool_chunk_of(index);
    char *items = chunk < POOL_CHUNKS ? arena_at(LOAD(pool->chunks[chunk])) : NULL;
    return items ? items + (index - pool_first_in(chunk)) * item_size : NULL;
}

#endif
