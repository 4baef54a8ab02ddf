/* The table of a thread's indirect arcs. The first entry of each bucket is in the table, where
   instrumented code probes it; the others are chained through the lane's overflow pool.

   Only the lane's thread adds to it, but its signal handlers may at any instruction, and a reader
   or a kill may come at any too. So an entry never moves and is never reused, and one arc may have
   several entries, which readers add up. */
#ifndef ARCTALLY_RUNTIME_GRAPH_CHAIN_H
#define ARCTALLY_RUNTIME_GRAPH_CHAIN_H

#include "lib/layout/abi.h"
#include "runtime/core/pool.h"

struct indirect_call {
    uint64_t site, target;
};

/* `*table` is the pointer that the thread's probes read. Returns false if there was no
   memory for the arc. */
bool graph_chain_add(struct arena_lane *lane, struct graph_table **table, struct indirect_call call,
                     uint64_t count);

/* The quick part of that: counts one call of an arc that needs no check, and changes nothing else.
   Returns the entry's new count, or 0 if graph_chain_add has to do it. */
uint64_t graph_chain_bump(const struct arena_lane *lane, struct graph_table *table,
                          struct indirect_call call);

/* Has each entry with a site or target in [start, end) checked before it is used again. Any thread
   may call this. */
void graph_chain_doubt(struct arena_lane *lane, uint64_t start, uint64_t end);

static inline struct graph_chain *graph_chain_bucket(struct graph_table *table,
                                                     struct indirect_call call)
{
    uint64_t hash = (call.target << ARCTALLY_HASH_SHIFT) + arctally_salt_of_site(call.site);
    return (void *)((char *)(table + 1) + (hash & table->mask));
}

#endif
