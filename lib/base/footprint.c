#include "footprint.h"

#include "basics.h"

/* A mapping that finds no slot passes for the program's. */
enum { SLOTS = 2048, UNIT = 4096, LENGTH_BITS = 24 };

/* Each holds a mapping's first unit above its length in units, so that it changes in one step. */
static uint64_t slots[SLOTS];
static uint32_t slots_used;
static uint64_t page;
static bool would_be_locked;

static uint64_t packed(struct span span)
{
    uint64_t units = min_of((span.end - span.start) / UNIT, (1 << LENGTH_BITS) - 1);
    return units ? span.start / UNIT << LENGTH_BITS | units : 0;
}

static struct span unpacked(uint64_t slot)
{
    uint64_t start = (slot >> LENGTH_BITS) * UNIT;
    return (struct span){start, start + slot % (1 << LENGTH_BITS) * UNIT};
}

void footprint_begin(uint64_t page_size)
{
    page = page_size;
}

void footprint_add(uint64_t start, uint64_t size)
{
    for (uint32_t i = 0; page && i < SLOTS; i++) {
        uint64_t vacant = 0;
        if (LOAD(slots[i]) ||
            !COMPARE_AND_SWAP(slots[i], vacant,
                              packed((struct span){start, start + round_up(size, page)})))
            continue;
        for (uint32_t used = LOAD(slots_used); used <= i;)
            COMPARE_AND_SWAP(slots_used, used, i + 1);
        return;
    }
}

void footprint_remove(uint64_t start, uint64_t size)
{
    for (uint32_t i = 0; size && i < LOAD(slots_used); i++) {
        struct span span = unpacked(LOAD(slots[i]));
        if (start < span.start || start >= span.end)
            continue;
        if (start == span.start)
            span.start = min_of(span.end, start + round_up(size, page));
        else
            span.end = start;
        STORE(slots[i], packed(span));
        return;
    }
}

struct span footprint_after(uint64_t address)
{
    struct span lowest = {UINT64_MAX, UINT64_MAX};

    for (uint32_t i = 0; i < LOAD(slots_used); i++) {
        struct span span = unpacked(LOAD(slots[i]));
        if (span.end > address && span.start < lowest.start)
            lowest = span;
    }
    return lowest;
}

void footprint_expect_locking(void)
{
    STORE(would_be_locked, true);
}

bool footprint_would_be_locked(void)
{
    return LOAD(would_be_locked);
}
