#include "memory.h"

#include "escape.h"
#include "message.h"

#include <stdlib.h>
#include <string.h>

void *checked(void *allocation)
{
    if (!allocation)
        die("out of memory");
    return allocation;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

char *format_listed(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_string(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_listed(format, arguments);
    va_end(arguments);
    return text;
}

char *text_before(const char *text, const char *stops)
{
    return checked(strndup(text, strcspn(text, stops)));
}

char *printable_copy(const char *text, size_t width)
{
    struct text_stream copy;

    write_fitted(text_begin(&copy), text, width);
    return text_end(&copy);
}

void *allocate_in(struct zone *zone, size_t count, size_t size)
{
    return checked(zone_take(zone, count, size));
}

char *format_in(struct zone *zone, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_listed(format, arguments), *copy = copy_in(zone, text);
    va_end(arguments);
    free(text);
    return copy;
}

char *copy_in(struct zone *zone, const char *text)
{
    return copy_part_in(zone, text, strlen(text));
}

char *copy_part_in(struct zone *zone, const char *text, size_t length)
{
    return checked(zone_copy_string(zone, text, length));
}

void *add_record(struct table *list, const void *record)
{
    return checked(table_append(list, record, 1));
}

void *record_for(struct table *table, const void *key)
{
    return checked(table_intern(table, key));
}

void *record_for_word(struct table *table, uint64_t key)
{
    return record_for(table, &key);
}

uint32_t index_for(struct table *table, const void *key)
{
    return table_index(table, record_for(table, key));
}

void sort_records(const struct table *table, int (*compare)(const void *, const void *))
{
    if (table->count)
        qsort(table->records, table->count, table->record_size, compare);
}

void sort_records_with(const struct table *table,
                       int (*compare)(const void *, const void *, void *), void *data)
{
    if (table->count)
        qsort_r(table->records, table->count, table->record_size, compare, data);
}

size_t index_at_or_after(const struct table *table, uint64_t key)
{
    const void *before =
        key ? find_at_or_before(table->records, table->count, table->record_size, key - 1) : NULL;
    return before ? table_index(table, before) + 1 : 0;
}

FILE *text_begin(struct text_stream *text)
{
    return text->out = checked(open_memstream(&text->bytes, &text->size));
}

char *text_end(struct text_stream *text)
{
    return checked(fclose(text->out) == 0 ? text->bytes : NULL);
}
