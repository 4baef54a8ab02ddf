/* Writes JSON as it goes, and places the commas. A function that takes a key writes a member of the
   open object, or with a NULL key an element of the open array. Keys are not escaped. */
#ifndef ARCTALLY_TOOL_UTIL_JSON_H
#define ARCTALLY_TOOL_UTIL_JSON_H

#include "lib/base/table.h"

#include <stdio.h>

enum { JSON_DEEPEST = 8 };

/* Set the first two, and zero the rest. */
struct json {
    FILE *out;
    bool is_tight; /* no space follows a comma or a colon */
    bool needs_comma;
    const char *line_start; /* for what comes next, or NULL */
    unsigned depth;
    struct {
        char closer;
        const char *line_start;
    } levels[JSON_DEEPEST + 1];
};

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* An array whose elements each start a line, with `line_start`: a newline and the indentation. */
void json_rows(struct json *json, const char *key, const char *line_start);
/* Such an array as a member of the outermost object, where it starts a line too. */
void json_section(struct json *json, const char *key);
/* Closes the innermost object or array. A newline follows the outermost. */
void json_end(struct json *json);

/* Starts a line before the next member, element or closing bracket. */
static inline void json_line(struct json *json, const char *line_start)
{
    json->line_start = line_start;
}

/* Returns the stream, to which the caller has to write one value. */
FILE *json_value(struct json *json, const char *key);
void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_count(struct json *json, const char *key, uint64_t count);
void json_seconds(struct json *json, const char *key, uint64_t nanoseconds);
/* A NULL text is null. */
void json_text(struct json *json, const char *key, const char *text);
/* `texts` is a LIST of const char *. */
void json_texts(struct json *json, const char *key, const struct table *texts);

#endif
