#include "page_columns.h"

#include "tool/util/escape.h"
#include "tool/util/numbers.h"

#include <string.h>

void write_columns(struct json *json, const char *key, const struct table *table,
                   const struct field *fields)
{
    json_object(json, key);
    for (const struct field *field = fields; field->key; field++) {
        uint64_t last = 0;
        json_array(json, field->key);
        for (size_t i = 0; i < table->count; i++) {
            uint64_t value = 0;
            memcpy(&value, (char *)table_at(table, i) + field->offset, field->size);
            FILE *out = json_value(json, NULL);
            if (value < last)
                putc_unlocked('-', out);
            write_count(out, distance_between(value, last));
            last = field->is_relative ? value : 0;
        }
        json_end(json);
    }
    json_end(json);
}
