#include "heap.h"

#include "meters.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/loader/dynamic.h"

/* A block lies within a window of one of several tables, each four times as large as the last. So
   none is ever moved, and a search needs no lock. */
enum { FIRST_TABLE_BITS = 10, TABLES = 9, WINDOW = 16, HOLDINGS_PER_CHUNK = 64 };
enum { FIRST_SLOT_NS = 1000000 };

struct heap {
    uint16_t filter[1 << HEAP_FILTER_BITS];
    struct arena_heap *record;
    arena_ref ref;
    uint32_t pid;
    uint32_t charting; /* for take_turn */
    arena_ref tables[TABLES];
};

uint16_t *heap_filter;
static int (*kernel_clock)(clockid_t, struct timespec *);

void heap_find_clock(void)
{
    kernel_clock = (int (*)(clockid_t, struct timespec *))find_kernel_clock();
}

static uint64_t coarse_time(void)
{
    struct timespec now = {0};

    return kernel_clock && kernel_clock(CLOCK_REALTIME_COARSE, &now) == 0
               ? (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec
               : clock_ns(CLOCK_REALTIME_COARSE);
}

/* NULL if there is none yet for this process and this profile. */
static struct heap *present_heap(void)
{
    struct heap *heap = (struct heap *)LOAD(heap_filter);
    return heap && heap->pid == process.pid && heap->record->is_current ? heap : NULL;
}

static struct heap *make_heap(void)
{
    uint16_t *old = LOAD(heap_filter);
    struct heap *heap = present_heap();
    arena_ref ref = heap ? 0 : arena_take(CHUNK_HEAP, thread.lane->number, 0, sizeof *heap->record);

    if (!ref || !(heap = map_memory(sizeof *heap)))
        return heap;
    heap->record = arena_at(heap->ref = ref);
    heap->pid = process.pid;
    heap->record->started_ns = clock_ns(CLOCK_REALTIME);
    heap->record->slot_ns = FIRST_SLOT_NS;
    STORE(heap->record->is_current, true);
    if (!COMPARE_AND_SWAP(heap_filter, old, heap->filter))
        unmap(heap, sizeof *heap);
    return present_heap();
}

uint64_t heap_peak_bytes(void)
{
    const struct heap *heap = present_heap();
    return heap ? LOAD(heap->record->peak) : 0;
}

static struct heap_slot joined(struct heap_slot first, struct heap_slot second)
{
    return (struct heap_slot){max_of(first.most, second.most),
                              second.most ? second.last : first.last};
}

/* A thread that finds another at it leaves its own change out, which the next one takes in. */
static void chart(struct heap *heap, struct heap_slot change, uint64_t now)
{
    struct arena_heap *record = heap->record;
    uint64_t age = now - min_of(now, record->started_ns);

    if (!take_turn(&heap->charting))
        return;
    for (; age / record->slot_ns >= HEAP_SLOTS; record->slot_ns *= 2)
        for (size_t i = 0; i < HEAP_SLOTS; i++)
            record->slots[i] = i < HEAP_SLOTS / 2
                                   ? joined(record->slots[2 * i], record->slots[2 * i + 1])
                                   : (struct heap_slot){0};
    struct heap_slot *slot = &record->slots[min_of(age / LOAD(record->slot_ns), HEAP_SLOTS - 1)];
    *slot = joined(*slot, change);
    STORE(heap->charting, 0);
}

/* A thread keeps small changes to itself unless they make a peak, or all would fight over this. */
static void change_whole(struct heap *heap, int64_t change)
{
    enum { MOST_UNTOLD = 32 << 10, UNTOLD_PER_PEAK = 256 };
    struct arena_heap *record = heap->record;
    struct meters *meters = thread.meters;
    int64_t peak = (int64_t)LOAD(record->peak);
    int64_t least = (peak / UNTOLD_PER_PEAK + MOST_UNTOLD) / (LOAD(arena->lanes) + 1);
    bool rises = change > 0;

    if (meters) {
        change += meters->heap == heap->ref ? meters->untold_bytes : 0;
        bool tells = change > least || change < -least ||
                     (rises && (int64_t)LOAD(record->live) + change > peak);
        meters->heap = heap->ref;
        meters->untold_bytes = tells ? 0 : change;
        if (!tells)
            return;
    }
    int64_t before = (int64_t)FETCH_ADD(record->live, (uint64_t)change), live = before + change;
    uint64_t now = coarse_time();
    for (uint64_t known = (uint64_t)peak; rises && live > (int64_t)known;)
        if (COMPARE_AND_SWAP(record->peak, known, (uint64_t)live)) {
            FETCH_ADD(record->peak_serial, 1);
            record->peak_ns = now;
            break;
        }
    uint64_t last = live > 0 ? (uint64_t)live : 0;
    chart(heap, (struct heap_slot){max_of(last, before > 0 ? (uint64_t)before : 0) + 1, last}, now);
}

static void change_levels(struct heap *heap, const struct arena_block *block, int64_t sign)
{
    struct arena_holding *holding = arena_at(block->holding);
    uint64_t serial = LOAD(heap->record->peak_serial), saved = LOAD(holding->peak_serial);
    uint64_t held = LOAD(holding->live);

    if (saved < serial && COMPARE_AND_SWAP(holding->peak_serial, saved, serial))
        holding->at_peak = held;
    FETCH_ADD(holding->live, (uint64_t)sign * block->bytes);
    FETCH_ADD(heap->filter[heap_filter_index(block->address)], (uint16_t)sign);
    change_whole(heap, sign * (int64_t)block->bytes);
}

static uint64_t heap_hash(uint64_t block)
{
    return block * UINT64_C(0x9e3779b97f4a7c15);
}

/* Marks the entry that has the address `wanted` as changing, and returns it. To want 0 is to look
   for room. */
static struct arena_block *claim(struct heap *heap, uint64_t block, uint64_t wanted)
{
    for (unsigned level = 0; level < TABLES; level++) {
        unsigned bits = FIRST_TABLE_BITS + 2 * level;
        arena_ref none = 0;
        if (!wanted && !LOAD(heap->tables[level]))
            COMPARE_AND_SWAP(
                heap->tables[level], none,
                arena_take(CHUNK_HEAP_BLOCKS, 0, 0, sizeof(struct arena_block) << bits));
        struct arena_block *table = arena_at(LOAD(heap->tables[level]));
        uint64_t first = (heap_hash(block) >> (64 - bits)) / WINDOW * WINDOW;
        for (uint64_t i = first; table && i < first + WINDOW; i++) {
            uint64_t address = LOAD(table[i].address);
            if (address == wanted && COMPARE_AND_SWAP(table[i].address, address, BLOCK_IS_CHANGING))
                return &table[i];
        }
        if (!table)
            break;
    }
    return NULL;
}

static void remove_block(struct heap *heap, uint64_t block, struct arena_block *record)
{
    struct arena_block *entry = claim(heap, block, ~block);

    if (!entry)
        return;
    *record = *entry;
    record->address = block;
    STORE(entry->address, 0);
    change_levels(heap, record, -1);
}

static void add_block(struct heap *heap, const struct arena_block *block)
{
    struct arena_block *entry = claim(heap, block->address, 0);

    if (!entry) {
        note_loss(LOSS_METERED, 1);
        return;
    }
    *entry = (struct arena_block){BLOCK_IS_CHANGING, block->holding, block->bytes, block->born_ns,
                                  block->size};
    change_levels(heap, block, 1);
    STORE(entry->address, ~block->address);
}

/* The meter's total serves for its reference. */
static arena_ref holding_for(const struct heap *heap, uint32_t frame)
{
    struct meter *meter = meter_for(frame, METER_OF_HOLDING);
    struct meters *meters = thread.meters;
    const size_t size = sizeof(struct arena_holding);

    if (meter && !meter->total && !meters->holdings_left) {
        meters->next_holding =
            arena_take(CHUNK_HOLDINGS, thread.lane->number, 0, HOLDINGS_PER_CHUNK * size);
        meters->holdings_left = meters->next_holding ? HOLDINGS_PER_CHUNK : 0;
    }
    if (meter && !meter->total && meters->holdings_left) {
        meter->total = meters->next_holding;
        meters->next_holding += size;
        meters->holdings_left--;
    }
    struct arena_holding *holding = meter ? arena_at(meter->total) : NULL;
    if (holding && holding->heap != heap->ref) {
        *holding = (struct arena_holding){.region = thread.lane->region, .frame = frame};
        STORE(holding->heap, heap->ref);
    }
    return holding ? meter->total : 0;
}

void heap_hold(uint64_t block, uint32_t frame, uint64_t bytes, uint64_t size)
{
    struct heap *heap = make_heap();
    arena_ref holding = heap ? holding_for(heap, frame) : 0;

    if (!holding) {
        note_loss(LOSS_METERED, 1);
        return;
    }
    /* An allocator may have ways of its own to free a block. */
    if (heap_may_hold(block))
        remove_block(heap, block, &(struct arena_block){0});
    add_block(heap, &(struct arena_block){block, holding, bytes, coarse_time(), size});
}

/* Until its fork handlers have run, a child takes itself for its parent. */
static struct heap *own_heap(void)
{
    return thread.is_forking && !is_own_process() ? NULL : present_heap();
}

void heap_release(uint64_t block, struct arena_block *record)
{
    if (!gate_enter())
        return;
    struct heap *heap = own_heap();
    if (heap)
        remove_block(heap, block, record ? record : &(struct arena_block){0});
    gate_leave();
}

void heap_restore(const struct arena_block *record)
{
    if (!gate_enter())
        return;
    struct heap *heap = own_heap();
    if (heap && ((const struct arena_holding *)arena_at(record->holding))->heap == heap->ref)
        add_block(heap, record);
    gate_leave();
}

void heap_note_end(void)
{
    struct heap *heap = present_heap();

    if (heap)
        heap->record->ended_ns = clock_ns(CLOCK_REALTIME);
}
