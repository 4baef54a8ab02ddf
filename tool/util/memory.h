/* Memory for the command. These functions end the program if there is none. */
#ifndef ARCTALLY_TOOL_UTIL_MEMORY_H
#define ARCTALLY_TOOL_UTIL_MEMORY_H

#include "lib/base/system.h"
#include "lib/base/table.h"
#include "lib/base/zone.h"

#include <stdarg.h>
#include <stdio.h>

/* Returns its argument, or ends the program if that is NULL. */
void *checked(void *allocation) __attribute__((returns_nonnull));

/* These return zeroed or filled memory from malloc, for the caller to free. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *format_listed(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
/* A copy of the text up to the first of `stops`. */
char *text_before(const char *text, const char *stops);
/* What write_fitted would write. */
char *printable_copy(const char *text, size_t width);

/* These do the same in a zone, and the memory is given back with it. */
void *allocate_in(struct zone *zone, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_in(struct zone *zone, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

char *copy_in(struct zone *zone, const char *text);
char *copy_part_in(struct zone *zone, const char *text, size_t length);

/* A table whose records are all key. */
#define SET(zone_, type)                                                                           \
    ((struct table){.zone = (zone_), .record_size = sizeof(type), .key_size = sizeof(type)})

/* Defines a static table, whose records last as long as the program. */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable
#define LASTING_TABLE(name, type, first_value)                                                     \
    static struct zone name##_zone;                                                                \
    static struct table name = {.zone = &name##_zone,                                              \
                                .record_size = sizeof(type),                                       \
                                .key_size = offsetof(type, first_value)}
// NOLINTEND(bugprone-macro-parentheses)
/* These are table_append for one record, and table_intern. */
void *add_record(struct table *list, const void *record) __attribute__((returns_nonnull));
void *record_for(struct table *table, const void *key) __attribute__((returns_nonnull));
void *record_for_word(struct table *table, uint64_t key) __attribute__((returns_nonnull));
uint32_t index_for(struct table *table, const void *key);
void sort_records(const struct table *table, int (*compare)(const void *, const void *));
void sort_records_with(const struct table *table,
                       int (*compare)(const void *, const void *, void *), void *data);

/* Of the first of the sorted records whose leading uint64_t is at least `key`; or their number. */
size_t index_at_or_after(const struct table *table, uint64_t key);

/* A text that is written as a stream. It can't move meanwhile. */
struct text_stream {
    FILE *out;
    char *bytes; /* from malloc */
    size_t size;
};

FILE *text_begin(struct text_stream *text);
/* Closes the stream, and returns the bytes. */
char *text_end(struct text_stream *text);

#endif
