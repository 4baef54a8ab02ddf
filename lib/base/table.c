#include "table.h"

#include "hash.h"
#include "system.h"

#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, REHASH_BATCH = 32, FEWEST_SLOTS = 64 };

/* A large table is read at random, which misses the TLB on every small page. */
static void *take_array(struct zone *zone, size_t count, size_t size)
{
    char *array = zone_take(zone, count, size);
    size_t slack = -(uintptr_t)array % HUGE_PAGE;

    if (array && count * size >= slack + HUGE_PAGE)
        SYSCALL(madvise, array + slack, (count * size - slack) / HUGE_PAGE * HUGE_PAGE,
                MADV_HUGEPAGE);
    return array;
}

bool table_reserve(struct table *table, size_t more)
{
    size_t wanted = table->count + more;
    if (wanted <= table->capacity && table->records)
        return true;
    if (wanted > INT32_MAX) {
        table->zone->exhausted = true;
        return false;
    }
    size_t capacity = max_of(max_of(wanted, 16), 2 * (size_t)table->capacity);
    void *records = take_array(table->zone, capacity, table->record_size);
    if (!records)
        return false;
    if (table->records)
        memcpy(records, table->records, (size_t)table->count * table->record_size);
    zone_drop(table->zone, table->records, (size_t)table->capacity * table->record_size);
    table->records = records;
    table->capacity = (uint32_t)capacity;
    return true;
}

void *table_append(struct table *table, const void *records, size_t count)
{
    if (!table_reserve(table, count))
        return NULL;
    void *first = table_at(table, table->count);
    table->count += (uint32_t)count;
    return memcpy(first, records, count * table->record_size);
}

static uint64_t hash_of(const struct table *table, const void *key)
{
    return hash_bytes(0, key, table->key_size);
}

/* A slot is 0, or holds a record's index + 1 under this mask. Its other bits come from the hash,
   so that a probe seldom reads a record in vain. */
static uint32_t index_mask(const struct table *table)
{
    return (uint32_t)(table->slot_count - 1);
}

static uint32_t tag_of(const struct table *table, uint64_t hash)
{
    return (uint32_t)(hash >> 32) & ~index_mask(table);
}

static void *record_in(const struct table *table, uint32_t slot)
{
    return slot ? table_at(table, (slot & index_mask(table)) - 1) : NULL;
}

/* Word by word: memcmp's wider loads would wait for the stores that have just made the key. */
static bool has_key(const char *record, const char *key, size_t size)
{
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
        if (__builtin_memcmp(record + at, key + at, sizeof(uint64_t)) != 0)
            return false;
    return at == size || memcmp(record + at, key + at, size - at) == 0;
}

static uint32_t *slot_for(const struct table *table, const void *key, uint64_t hash)
{
    uint32_t mask = index_mask(table);
    uint32_t tag = tag_of(table, hash);

    for (size_t at = hash;; at++) {
        uint32_t *slot = &table->slots[at & mask];
        if (!*slot ||
            ((*slot & ~mask) == tag && has_key(record_in(table, *slot), key, table->key_size)))
            return slot;
    }
}

/* In batches, so that the cache misses overlap. */
static void fill_slots(struct table *table)
{
    uint64_t hashes[REHASH_BATCH];

    for (uint32_t first = 0; first < table->count; first += REHASH_BATCH) {
        uint32_t count = (uint32_t)min_of(REHASH_BATCH, table->count - first);
        for (uint32_t i = 0; i < count; i++) {
            hashes[i] = hash_of(table, table_at(table, first + i));
            __builtin_prefetch(&table->slots[hashes[i] & index_mask(table)]);
        }
        for (uint32_t i = 0; i < count; i++)
            *slot_for(table, table_at(table, first + i), hashes[i]) =
                tag_of(table, hashes[i]) | (first + i + 1);
    }
}

static bool grow_slots(struct table *table, size_t count)
{
    uint32_t *slots = take_array(table->zone, count, sizeof *slots);
    if (!slots)
        return false;
    zone_drop(table->zone, table->slots, table->slot_count * sizeof *slots);
    table->slots = slots;
    table->slot_count = count;
    fill_slots(table);
    return true;
}

void table_expect(struct table *table, size_t count)
{
    size_t slot_count = FEWEST_SLOTS;

    if (count <= table->count || !table_reserve(table, count - table->count))
        return;
    while (slot_count <= 2 * count)
        slot_count *= 2;
    if (slot_count > table->slot_count)
        grow_slots(table, slot_count);
}

void table_prefetch(const struct table *table, const void *key)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[hash_of(table, key) & index_mask(table)]);
}

void *table_find(const struct table *table, const void *key)
{
    return table->slots ? record_in(table, *slot_for(table, key, hash_of(table, key))) : NULL;
}

void *table_intern(struct table *table, const void *key)
{
    if (2 * (size_t)table->count >= table->slot_count &&
        !grow_slots(table, max_of(FEWEST_SLOTS, 4 * table->slot_count)))
        return NULL;
    uint64_t hash = hash_of(table, key);
    uint32_t *slot = slot_for(table, key, hash);
    if (!*slot) {
        if (!table_reserve(table, 1))
            return NULL;
        memcpy(table_at(table, table->count), key, table->key_size);
        *slot = tag_of(table, hash) | ++table->count;
    }
    return record_in(table, *slot);
}

static uint64_t key_at(const void *records, size_t size, size_t index)
{
    return *(const uint64_t *)((const char *)records + index * size);
}

static size_t end_of_run(const void *records, size_t size, size_t start, size_t count)
{
    size_t end = start + 1;
    while (end < count && key_at(records, size, end - 1) <= key_at(records, size, end))
        end++;
    return min_of(end, count);
}

/* Merges each pair of ascending runs; records mostly arrive in a few long ones. */
static void merge_runs(const char *from, char *to, size_t size, size_t count)
{
    for (size_t left = 0; left < count;) {
        size_t middle = end_of_run(from, size, left, count);
        size_t end = end_of_run(from, size, middle, count);
        for (size_t right = middle; left < middle || right < end; to += size) {
            bool take_left = right == end || (left < middle && key_at(from, size, left) <=
                                                                   key_at(from, size, right));
            memcpy(to, from + (take_left ? left++ : right++) * size, size);
        }
        left = end;
    }
}

void table_sort(struct table *table)
{
    size_t size = table->record_size;
    void *spare = NULL;

    table->slots = NULL;
    while (end_of_run(table->records, size, 0, table->count) < table->count) {
        if (!spare && !(spare = zone_take(table->zone, table->capacity, size)))
            return;
        merge_runs(table->records, spare, size, table->count);
        void *merged = spare;
        spare = table->records;
        table->records = merged;
    }
    zone_drop(table->zone, spare, table->capacity * size);
}

const void *find_at_or_before(const void *records, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (key_at(records, size, middle) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? (const char *)records + (low - 1) * size : NULL;
}

const void *find_exactly(const void *records, size_t count, size_t size, uint64_t key)
{
    const void *found = find_at_or_before(records, count, size, key);
    return found && key_at(found, size, 0) == key ? found : NULL;
}

uint32_t strings_add(struct table *strings, const char *text, size_t length)
{
    if (!table_reserve(strings, length + 2))
        return 0;
    if (strings->count == 0)
        strings->count = 1;
    if (length == 0)
        return 0;
    uint32_t offset = strings->count;
    memcpy(table_at(strings, offset), text, length);
    strings->count += (uint32_t)length + 1;
    return offset;
}
