#include "page_columns.h"

#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <stdlib.h>
#include <string.h>

/* JSON and HTML take all of these characters as they are. html/data.js reads them. */
enum { FIRST_DIGIT = '#', BASE = '[' - FIRST_DIGIT + 1 };

/* A difference is doubled, and then odd if it is negative. */
static uint64_t *column_of(const struct table *table, const struct field *field)
{
    uint64_t *column = allocate(table->count, sizeof *column), last = 0;

    for (size_t i = 0; i < table->count; i++) {
        uint64_t value = 0;
        memcpy(&value, (char *)table_at(table, i) + field->offset, field->size);
        column[i] = field->is_relative ? 2 * distance_between(value, last) - (value < last) : value;
        last = value;
    }
    return column;
}

/* Takes the lowest digit off each number. Returns whether any has more. */
static bool write_digits(FILE *out, uint64_t *column, size_t count)
{
    uint64_t rest = 0;

    putc_unlocked('"', out);
    for (size_t i = 0; i < count; i++) {
        putc_unlocked(FIRST_DIGIT + (int)(column[i] % BASE), out);
        rest |= column[i] /= BASE;
    }
    putc_unlocked('"', out);
    return rest != 0;
}

void write_columns(struct json *json, const char *key, const struct table *table,
                   const struct field *fields)
{
    json_object(json, key);
    for (const struct field *field = fields; field->key; field++) {
        uint64_t *column = column_of(table, field);
        json_array(json, field->key);
        while (write_digits(json_value(json, NULL), column, table->count))
            continue;
        json_end(json);
        free(column);
    }
    json_end(json);
}
