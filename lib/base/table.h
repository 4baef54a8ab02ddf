/* A growing array of records in a zone, which can also find a record by its leading bytes. */
#ifndef ARCTALLY_LIB_BASE_TABLE_H
#define ARCTALLY_LIB_BASE_TABLE_H

#include "zone.h"

#include <stdint.h>

struct table {
    struct zone *zone;
    void *records; /* moves when the table grows */
    uint32_t count, capacity;
    uint32_t record_size, key_size;
    uint32_t *slots;
    size_t slot_count;
};

/* A table whose key is all that comes before `first_value`, and one with no key. */
#define KEYED_TABLE(zone_, type, first_value)                                                      \
    ((struct table){                                                                               \
        .zone = (zone_), .record_size = sizeof(type), .key_size = offsetof(type, first_value)})
#define LIST(zone_, type) ((struct table){.zone = (zone_), .record_size = sizeof(type)})

/* Loops over a table that does not grow meanwhile. */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable
#define EACH(type, record, table)                                                                  \
    for (type *record = (table)->records; record && table_index(table, record) < (table)->count;   \
         (record)++)
// NOLINTEND(bugprone-macro-parentheses)

static inline void *table_at(const struct table *table, size_t index)
{
    return (char *)table->records + index * table->record_size;
}

static inline uint32_t table_index(const struct table *table, const void *record)
{
    return (uint32_t)((size_t)((const char *)record - (char *)table->records) / table->record_size);
}

/* Makes room for `more` records, which saves copying if their number is known. */
bool table_reserve(struct table *table, size_t more);
/* For lists: copies `count` records to the end. Returns the first, or NULL if memory ran out. */
void *table_append(struct table *table, const void *records, size_t count);
/* For keyed tables: the record with this key, added with zero values if it is new; or NULL. */
void *table_intern(struct table *table, const void *key);
void *table_find(const struct table *table, const void *key);

/* For keyed tables: makes room for `count` records in all, which saves rehashing. */
void table_expect(struct table *table, size_t count);
/* Starts to fetch what a look-up of `key` will read. Call it PREFETCH_DISTANCE look-ups ahead. */
void table_prefetch(const struct table *table, const void *key);
enum { PREFETCH_DISTANCE = 16 };

/* Sorts stably by the uint64_t that each record starts with. Ends a table's use by key. */
void table_sort(struct table *table);

/* The last of `count` sorted records whose leading uint64_t is at most `key`, or NULL. */
const void *find_at_or_before(const void *records, size_t count, size_t size, uint64_t key);
const void *find_exactly(const void *records, size_t count, size_t size, uint64_t key);

/* Adds a string to a LIST of char, and returns its offset. Offset 0 is the empty string. */
uint32_t strings_add(struct table *strings, const char *text, size_t length);

#endif
