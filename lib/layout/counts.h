/* The counts in an arena's chunks, and the part of each that was made while profiling was on.

   Counters never stop. Each count has a shadow word, which holds what is recorded while the count
   is off, and what to subtract from it while it is on. Its top bit says that the count's state is
   not the one in which its chunk was born. So one compare-and-swap switches or resets a count,
   doing so twice does no harm, and a chunk that was never switched needs no shadows. */
#ifndef ARCTALLY_LIB_LAYOUT_COUNTS_H
#define ARCTALLY_LIB_LAYOUT_COUNTS_H

#include "abi.h"
#include "arena.h"

#include <stdbool.h>
#include <stddef.h>

#define SHADOW_FLIPPED (UINT64_C(1) << 63)

static inline bool is_off(uint32_t state)
{
    return state >= SWITCH_OFF;
}

static inline bool holds_counts(const struct arena_chunk *chunk)
{
    return chunk->type >= CHUNK_COUNTERS && chunk->type <= CHUNK_FRAMES;
}

static inline bool holds_times(uint32_t type)
{
    return type == CHUNK_STAMPS || type == CHUNK_LONG_CALLS;
}

static inline bool is_shadow_of(const struct arena_chunk *shadow, arena_ref ref)
{
    return shadow->type == CHUNK_SHADOW && shadow->shadowed == ref;
}

/* The entries of a CHUNK_GRAPH_TABLE or a CHUNK_GRAPH_POOL. */
static inline const struct graph_chain *chains_in(const struct arena_chunk *chunk, uint32_t type)
{
    size_t head = type == CHUNK_GRAPH_TABLE ? sizeof(struct graph_table) : 0;
    return (const void *)((const char *)(chunk + 1) + head);
}

static inline const struct graph_chain *chunk_chains(const struct arena_chunk *chunk)
{
    return chains_in(chunk, chunk->type);
}

/* A frame has two counts: its nanoseconds, and then its samples. */
static inline size_t count_total(uint32_t type, uint64_t size)
{
    size_t chains = size / sizeof(struct graph_chain);

    switch (type) {
    case CHUNK_COUNTERS:
        return size / sizeof(uint64_t);
    case CHUNK_GRAPH_TABLE:
        return chains ? chains - sizeof(struct graph_table) / sizeof(struct graph_chain) : 0;
    case CHUNK_GRAPH_POOL:
        return chains;
    case CHUNK_FRAMES:
        return 2 * (size / sizeof(struct arena_frame));
    default:
        return 0;
    }
}

static inline size_t chunk_count_total(const struct arena_chunk *chunk)
{
    return count_total(chunk->type, chunk->size);
}

static inline uint64_t chunk_count(const struct arena_chunk *chunk, uint32_t type, size_t index)
{
    const struct arena_frame *frames = (const void *)(chunk + 1);

    if (type == CHUNK_COUNTERS)
        return __atomic_load_n((const uint64_t *)(chunk + 1) + index, __ATOMIC_RELAXED);
    if (type != CHUNK_FRAMES)
        return __atomic_load_n(&chains_in(chunk, type)[index].count, __ATOMIC_RELAXED);
    return index % 2 ? __atomic_load_n(&frames[index / 2].samples, __ATOMIC_RELAXED)
                     : __atomic_load_n(&frames[index / 2].nanoseconds, __ATOMIC_RELAXED);
}

static inline bool is_count_off(const struct arena_chunk *chunk, uint64_t shadow)
{
    return is_off(chunk->birth) != (shadow >= SHADOW_FLIPPED);
}

static inline uint64_t recorded_count(const struct arena_chunk *chunk, uint64_t count,
                                      uint64_t shadow)
{
    uint64_t value = shadow & ~SHADOW_FLIPPED;
    if (is_count_off(chunk, shadow))
        return value;
    return count > value ? count - value : 0;
}

/* The shadow under which `count` stands for `recorded`. */
static inline uint64_t make_shadow(const struct arena_chunk *chunk, uint64_t count,
                                   uint64_t recorded, bool off)
{
    uint64_t value = off ? recorded : count > recorded ? count - recorded : 0;
    return (value & ~SHADOW_FLIPPED) | (off != is_off(chunk->birth) ? SHADOW_FLIPPED : 0);
}

#endif
