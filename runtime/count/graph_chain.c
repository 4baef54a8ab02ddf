#include "graph_chain.h"

#include "runtime/arch/arch.h"
#include "runtime/loader/objects.h"

enum {
    FIRST_BUCKETS = 128,
    /* A table is also replaced when busy arcs sit in its chains, up to the first size, or up to the
       second if it holds many arcs. */
    TUNED_BUCKETS = 1024,
    MOST_TUNED_BUCKETS = 4096,
    TUNED_BUCKETS_PER_ENTRY = 8,
    WALKS_PER_BUCKET = 256,
};

/* A bucket that is being filled. No code has this address. */
#define CLAIMED UINT64_C(1)

static uint64_t bucket_count(const struct graph_table *table)
{
    return table->mask / sizeof(struct graph_chain) + 1;
}

static inline struct graph_chain *next_entry(const struct arena_lane *lane,
                                             const struct graph_chain *entry)
{
    uint32_t next = LOAD(entry->next);
    return next ? pool_at(&lane->graph_pool, next, sizeof *entry) : NULL;
}

/* The new table starts empty, and the old one keeps its counts. The busiest arcs tend to come first
   again, and so take the entries that hooks probe. */
static void replace_table(struct arena_lane *lane, struct graph_table **table, uint64_t buckets)
{
    struct graph_table *old = *table;
    uint64_t mask = block_signals();

    if (*table == old) {
        arena_ref ref = lane_take(lane, CHUNK_GRAPH_TABLE, 0,
                                  sizeof *old + buckets * sizeof(struct graph_chain));
        struct graph_table *fresh = arena_at(ref);
        if (fresh) {
            fresh->mask = (buckets - 1) * sizeof(struct graph_chain);
            STORE(lane->graph_table, ref);
            STORE(*table, fresh);
        } else if (old) {
            old->entries = old->chain_walks = 0;
        }
    }
    restore_signals(mask);
}

static bool is_crowded(const struct graph_table *table)
{
    uint64_t buckets = bucket_count(table);
    if (table->entries > buckets)
        return true;
    return buckets <= MOST_TUNED_BUCKETS && table->chain_walks > WALKS_PER_BUCKET * buckets &&
           (buckets <= TUNED_BUCKETS || buckets <= TUNED_BUCKETS_PER_ENTRY * table->entries);
}

static void grow_if_crowded(struct arena_lane *lane, struct graph_table **table)
{
    uint64_t buckets = bucket_count(*table);
    if (is_crowded(*table))
        replace_table(lane, table, ((*table)->entries > buckets ? 4 : 2) * buckets);
}

static bool insert(struct arena_lane *lane, struct graph_table *table, struct indirect_call call,
                   struct graph_chain contents)
{
    struct graph_chain *bucket = graph_chain_bucket(table, call);
    struct graph_chain *entry = bucket;
    uint64_t vacant = 0;
    uint32_t index = 0;

    if (!COMPARE_AND_SWAP(bucket->site, vacant, CLAIMED)) {
        index = pool_take(&lane->graph_pool, lane, CHUNK_GRAPH_POOL, sizeof *entry);
        if (!index)
            return false;
        entry = pool_at(&lane->graph_pool, index, sizeof *entry);
    }
    entry->target = contents.target;
    entry->site_mapping = contents.site_mapping;
    entry->target_mapping = contents.target_mapping;
    STORE(entry->site, contents.site);
    for (uint32_t head = LOAD(bucket->next); index;) {
        entry->next = head;
        if (COMPARE_AND_SWAP(bucket->next, head, index))
            break;
    }
    FETCH_ADD(entry->count, contents.count);
    table->entries++;
    return true;
}

static bool add_checked(struct arena_lane *lane, struct graph_table *table,
                        struct indirect_call call, uint64_t count)
{
    struct location site = locate(call.site);
    struct location target = locate(call.target);
    call.target = target.address;
    uint64_t key = call.site | (site.may_unload || target.may_unload ? GRAPH_CHAIN_DOUBTED : 0);

    for (struct graph_chain *entry = graph_chain_bucket(table, call); entry;
         entry = next_entry(lane, entry))
        if ((LOAD(entry->site) & ~GRAPH_CHAIN_DOUBTED) == call.site &&
            entry->target == call.target && entry->site_mapping == site.mapping &&
            entry->target_mapping == target.mapping) {
            STORE(entry->site, key);
            FETCH_ADD(entry->count, count);
            return true;
        }
    return insert(lane, table, call,
                  (struct graph_chain){call.target, key, count, 0, site.mapping, target.mapping});
}

/* Returns the entry's new count, or 0. */
static inline uint64_t add_to_trusted(const struct arena_lane *lane, struct graph_table *table,
                                      struct indirect_call call, uint64_t count)
{
    struct graph_chain *bucket = graph_chain_bucket(table, call);

    for (struct graph_chain *entry = bucket; entry; entry = next_entry(lane, entry))
        if (LOAD(entry->site) == call.site && entry->target == call.target) {
            uint64_t before = LOAD(entry->count);
            add_unsplit(&entry->count, count);
            table->chain_walks += entry != bucket;
            return count + before;
        }
    return 0;
}

uint64_t graph_chain_bump(const struct arena_lane *lane, struct graph_table *table,
                          struct indirect_call call)
{
    return table && !is_crowded(table) ? add_to_trusted(lane, table, call, 1) : 0;
}

bool graph_chain_add(struct arena_lane *lane, struct graph_table **table, struct indirect_call call,
                     uint64_t count)
{
    if (!*table)
        replace_table(lane, table, FIRST_BUCKETS);
    if (!*table)
        return false;
    bool added =
        add_to_trusted(lane, *table, call, count) || add_checked(lane, *table, call, count);
    grow_if_crowded(lane, table);
    return added;
}

void graph_chain_doubt(struct arena_lane *lane, uint64_t start, uint64_t end)
{
    struct graph_table *table = arena_at(LOAD(lane->graph_table));
    uint64_t buckets = table ? bucket_count(table) : 0;

    for (uint64_t i = 0; i < buckets; i++)
        for (struct graph_chain *entry = (struct graph_chain *)(table + 1) + i; entry;
             entry = next_entry(lane, entry)) {
            uint64_t site = LOAD(entry->site);
            if (site > CLAIMED &&
                (site - start < end - start || entry->target - start < end - start))
                __atomic_fetch_or(&entry->site, GRAPH_CHAIN_DOUBTED, __ATOMIC_RELEASE);
        }
}
