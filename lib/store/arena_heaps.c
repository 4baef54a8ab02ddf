#include "arena_heaps.h"

#include "lib/base/basics.h"
#include "lib/layout/heap.h"

enum { NS_PER_MS = 1000000 };

struct known_holding {
    arena_ref ref;
    const struct arena_heap *heap;
    struct heap_level live;
};

static const struct arena_heap *current_heap(struct reader *reader, const struct arena_chunk *chunk)
{
    const struct arena_heap *heap = payload(reader, chunk, CHUNK_HEAP, sizeof *heap);
    return heap && heap->is_current && heap->slot_ns ? heap : NULL;
}

static void add_measure(struct table *levels, uint32_t lane, uint64_t measure, uint64_t time_ns,
                        uint64_t bytes)
{
    struct heap_level level = {lane,
                               .measure = measure | (time_ns / NS_PER_MS & MEASURE_MILLISECONDS),
                               .amounts.nanoseconds = bytes};
    if (bytes)
        table_append(levels, &level, 1);
}

static void add_step(struct table *levels, uint32_t lane, uint64_t time_ns, uint64_t *level,
                     uint64_t next)
{
    add_measure(levels, lane, next > *level ? MEASURE_HEAP_RISE : MEASURE_HEAP_FALL, time_ns,
                max_of(next, *level) - min_of(next, *level));
    *level = next;
}

/* The heap of a process that has said that it ends falls to nothing. */
static void add_curve(struct table *levels, const struct arena_heap *heap, uint32_t lane)
{
    uint64_t level = 0, end_ns = heap->started_ns;

    for (size_t i = 0; i < HEAP_SLOTS; i++) {
        if (!heap->slots[i].most)
            continue;
        end_ns = heap->started_ns + (i + 1) * heap->slot_ns;
        add_step(levels, lane, end_ns - heap->slot_ns, &level, heap->slots[i].most - 1);
        add_step(levels, lane, end_ns, &level, heap->slots[i].last);
    }
    if (heap->ended_ns)
        add_step(levels, lane, max_of(end_ns, heap->ended_ns), &level, 0);
    add_measure(levels, lane, MEASURE_HEAP_PEAK, heap->peak_ns, heap->peak);
}

static void add_holding(struct reader *reader, struct table *levels, struct table *known,
                        const struct arena_chunk *chunk, const struct arena_holding *holding)
{
    const struct arena_chunk *named = holding->heap ? chunk_at(reader, holding->heap) : NULL;
    const struct arena_heap *heap = named ? current_heap(reader, named) : NULL;
    arena_ref ref = (arena_ref)((const char *)holding - (const char *)reader->header);
    struct known_holding *entry = heap ? table_intern(known, &ref) : NULL;

    if (!entry)
        return;
    bool is_saved = holding->peak_serial >= heap->peak_serial;
    struct heap_level level = {chunk->lane, holding->frame, holding->region,
                               .amounts = {.use = FRAME_OF_LIVE_BYTES, .samples = 1}};
    *entry = (struct known_holding){ref, heap, level};
    table_append(levels, &level, 1);
    level.amounts = (struct total_frame){.use = FRAME_OF_PEAK_BYTES,
                                         .nanoseconds = is_saved ? holding->at_peak : holding->live,
                                         .samples = 1};
    if ((int64_t)level.amounts.nanoseconds > 0)
        table_append(levels, &level, 1);
}

static void add_block(struct table *levels, const struct table *known,
                      const struct arena_block *block)
{
    const struct known_holding *holding =
        block->address > BLOCK_IS_CHANGING ? table_find(known, &block->holding) : NULL;

    if (!holding)
        return;
    struct heap_level level = holding->live;
    const struct arena_heap *heap = holding->heap;
    uint64_t age = block->born_ns - min_of(block->born_ns, heap->started_ns);
    level.amounts.cause =
        heap->started_ns + age / heap->slot_ns * heap->slot_ns + heap->slot_ns / 2;
    level.amounts.nanoseconds = block->bytes;
    level.amounts.samples = (block->bytes + block->size / 2) / max_of(block->size, 1);
    table_append(levels, &level, 1);
}

struct table list_heap_levels(struct reader *reader)
{
    struct table levels = LIST(&reader->scratch, struct heap_level);
    struct table known = KEYED_TABLE(&reader->scratch, struct known_holding, heap);

    EACH (const struct arena_chunk *const, chunk, &reader->chunks) {
        const struct arena_heap *heap = current_heap(reader, *chunk);
        const struct arena_holding *holdings = payload(reader, *chunk, CHUNK_HOLDINGS, 0);
        if (heap)
            add_curve(&levels, heap, (*chunk)->lane);
        for (size_t i = 0; holdings && i < (*chunk)->size / sizeof *holdings; i++)
            add_holding(reader, &levels, &known, *chunk, &holdings[i]);
    }
    EACH (const struct arena_chunk *const, chunk, &reader->chunks) {
        const struct arena_block *blocks = payload(reader, *chunk, CHUNK_HEAP_BLOCKS, 0);
        for (size_t i = 0; blocks && i < (*chunk)->size / sizeof *blocks; i++)
            add_block(&levels, &known, &blocks[i]);
    }
    return levels;
}
