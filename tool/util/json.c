#include "json.h"

#include "escape.h"

#include <assert.h>

/* For a few characters this is faster than a call of fputs. */
static void put(FILE *out, const char *text)
{
    while (*text)
        putc_unlocked(*text++, out);
}

FILE *json_value(struct json *json, const char *key)
{
    const char *line = json->line_start ? json->line_start : json->levels[json->depth].line_start;
    FILE *out = json->out;

    if (json->needs_comma)
        putc_unlocked(',', out);
    if (line)
        put(out, line);
    else if (json->needs_comma && !json->is_tight)
        putc_unlocked(' ', out);
    if (key) {
        putc_unlocked('"', out);
        put(out, key);
        put(out, json->is_tight ? "\":" : "\": ");
    }
    json->needs_comma = true;
    json->line_start = NULL;
    return out;
}

static void open_level(struct json *json, const char *key, const char *brackets,
                       const char *line_start)
{
    assert(json->depth < JSON_DEEPEST);
    putc_unlocked(brackets[0], json_value(json, key));
    json->levels[++json->depth].closer = brackets[1];
    json->levels[json->depth].line_start = line_start;
    json->needs_comma = false;
}

void json_object(struct json *json, const char *key)
{
    open_level(json, key, "{}", NULL);
}

void json_array(struct json *json, const char *key)
{
    open_level(json, key, "[]", NULL);
}

void json_rows(struct json *json, const char *key, const char *line_start)
{
    open_level(json, key, "[]", line_start);
}

void json_section(struct json *json, const char *key)
{
    json_line(json, "\n ");
    json_rows(json, key, "\n  ");
}

void json_end(struct json *json)
{
    if (json->line_start)
        put(json->out, json->line_start);
    putc_unlocked(json->levels[json->depth--].closer, json->out);
    if (!json->depth)
        putc_unlocked('\n', json->out);
    json->needs_comma = true;
    json->line_start = NULL;
}

void json_null(struct json *json, const char *key)
{
    put(json_value(json, key), "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
    put(json_value(json, key), value ? "true" : "false");
}

void json_count(struct json *json, const char *key, uint64_t count)
{
    write_count(json_value(json, key), count);
}

void json_seconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    write_seconds(json_value(json, key), nanoseconds);
}

void json_text(struct json *json, const char *key, const char *text)
{
    if (text)
        write_json_string(json_value(json, key), text);
    else
        json_null(json, key);
}

void json_texts(struct json *json, const char *key, const struct table *texts)
{
    json_array(json, key);
    EACH (const char *const, text, texts)
        json_text(json, NULL, *text);
    json_end(json);
}
