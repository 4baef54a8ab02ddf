/* Writes a table of an HTML page's data column by column, which compresses well. */
#ifndef ARCTALLY_TOOL_PAGE_COLUMNS_H
#define ARCTALLY_TOOL_PAGE_COLUMNS_H

#include "tool/util/json.h"

struct field {
    const char *key;
    size_t offset, size;
    bool is_relative; /* to the one before, which compresses better; its key then starts with +, not
                         = */
};

#define FIELD(type, name)                                                                          \
    {                                                                                              \
        "=" #name, offsetof(struct type, name), sizeof((struct type *)0)->name, false              \
    }
#define RELATIVE_FIELD(type, name)                                                                 \
    {                                                                                              \
        "+" #name, offsetof(struct type, name), sizeof((struct type *)0)->name, true               \
    }

/* As an object with an array for each field, of strings: the numbers' lowest digits, then their
   next, and so on. The list of fields ends with a NULL key. */
void write_columns(struct json *json, const char *key, const struct table *table,
                   const struct field *fields);

#endif
