#include "table.h"

#include "hash.h"
#include "system.h"

#include <string.h>

bool table_reserve(struct table *table, size_t more)
{
    size_t wanted = table->count + more;
    if (wanted <= table->capacity && table->records)
        return true;
    if (wanted > INT32_MAX) {
        table->region->exhausted = true;
        return false;
    }
    size_t capacity = max_of(max_of(wanted, 16), 2 * (size_t)table->capacity);
    void *records = region_take(table->region, capacity, table->record_size);
    if (!records)
        return false;
    if (table->records)
        memcpy(records, table->records, (size_t)table->count * table->record_size);
    region_drop(table->region, table->records, (size_t)table->capacity * table->record_size);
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

/* A slot holds a record's index + 1, or 0. */
static uint32_t *slot_for(const struct table *table, const void *key)
{
    size_t mask = table->slot_count - 1;
    for (size_t at = hash_bytes(0, key, table->key_size);; at++) {
        uint32_t *slot = &table->slots[at & mask];
        if (!*slot || memcmp(table_at(table, *slot - 1), key, table->key_size) == 0)
            return slot;
    }
}

static bool grow_slots(struct table *table)
{
    size_t count = max_of(64, 4 * table->slot_count);
    uint32_t *slots = region_take(table->region, count, sizeof *slots);
    if (!slots)
        return false;
    region_drop(table->region, table->slots, table->slot_count * sizeof *slots);
    table->slots = slots;
    table->slot_count = count;
    for (uint32_t i = 0; i < table->count; i++)
        *slot_for(table, table_at(table, i)) = i + 1;
    return true;
}

void *table_find(const struct table *table, const void *key)
{
    uint32_t found = table->slots ? *slot_for(table, key) : 0;
    return found ? table_at(table, found - 1) : NULL;
}

void *table_intern(struct table *table, const void *key)
{
    if (2 * (size_t)table->count >= table->slot_count && !grow_slots(table))
        return NULL;
    uint32_t *slot = slot_for(table, key);
    if (!*slot) {
        if (!table_reserve(table, 1))
            return NULL;
        memcpy(table_at(table, table->count), key, table->key_size);
        *slot = ++table->count;
    }
    return table_at(table, *slot - 1);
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
        if (!spare && !(spare = region_take(table->region, table->capacity, size)))
            return;
        merge_runs(table->records, spare, size, table->count);
        void *merged = spare;
        spare = table->records;
        table->records = merged;
    }
    region_drop(table->region, spare, table->capacity * size);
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
