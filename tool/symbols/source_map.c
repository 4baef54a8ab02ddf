#include "source_map.h"

#include "lib/base/hash.h"
#include "source_map_parts.h"
#include "tool/util/memory.h"

#include <string.h>

struct source_map *source_map_new(struct zone *zone, const struct module_id *id)
{
    struct source_map *map = allocate_in(zone, 1, sizeof *map);

    *map = (struct source_map){.zone = zone,
                               .id = *id,
                               .strings = KEYED_TABLE(zone, struct map_string, text),
                               .functions = KEYED_TABLE(zone, struct stored_function, symbol),
                               .lines = KEYED_TABLE(zone, struct map_line, hash),
                               .addresses = KEYED_TABLE(zone, struct stored_address, line)};
    source_map_add_string(map, "");
    return map;
}

bool source_map_has_lines(const struct source_map *map)
{
    return map->lines.count > 0;
}

bool source_map_knows(const struct source_map *map, uint64_t address)
{
    return table_find(&map->addresses, &address) != NULL;
}

static struct mapped_line as_mapped(const struct source_map *map, const struct stored_line *line)
{
    const struct stored_function *function = table_at(&map->functions, line->function);

    return (struct mapped_line){.function = {.key = function->key,
                                             .symbol = source_map_text(map, function->symbol),
                                             .name = source_map_text(map, function->name),
                                             .file = source_map_text(map, function->file),
                                             .line = function->line,
                                             .last_line = function->last_line},
                                .file = source_map_text(map, line->file),
                                .line = line->line};
}

void source_map_find(const struct source_map *map, uint64_t address, struct table *lines)
{
    const struct stored_address *known = table_find(&map->addresses, &address);
    const struct stored_line *chain[MAX_INLINE_DEPTH];
    size_t depth = 0;

    for (uint32_t at = known ? known->line : NO_INDEX; at != NO_INDEX && depth < COUNT_OF(chain);
         at = chain[depth++]->outer)
        chain[depth] = &line_at(map, at)->stored;
    while (depth > 0) {
        struct mapped_line line = as_mapped(map, chain[--depth]);
        add_record(lines, &line);
    }
}

uint32_t source_map_add_string(struct source_map *map, const char *text)
{
    size_t length = strlen(text);

    for (struct map_string key = {.hash = hash_bytes(0, text, length)};; key.collisions++) {
        struct map_string *string = record_for(&map->strings, &key);
        if (!string->text)
            string->text = copy_part_in(map->zone, text, length);
        if (strcmp(string->text, text) == 0)
            return table_index(&map->strings, string);
    }
}

static uint64_t string_hash(const struct source_map *map, uint32_t string)
{
    return ((const struct map_string *)table_at(&map->strings, string))->hash;
}

/* Any string wins over the empty one. Hashes settle the rest, in a time that no length affects. */
static uint32_t preferred_string(const struct source_map *map, uint32_t a, uint32_t b)
{
    if (a == 0 || b == 0)
        return a ? a : b;
    return string_hash(map, a) <= string_hash(map, b) ? a : b;
}

uint32_t source_map_add_function(struct source_map *map, const struct stored_function *function)
{
    struct stored_function *known = record_for(&map->functions, &function->key);
    uint32_t file = preferred_string(map, known->file, function->file);

    known->symbol = preferred_string(map, known->symbol, function->symbol);
    known->name = preferred_string(map, known->name, function->name);
    if (file != known->file) {
        known->file = file;
        known->line = known->last_line = 0;
    }
    if (file == function->file) {
        if (function->line && (!known->line || function->line < known->line))
            known->line = function->line;
        if (function->last_line > known->last_line)
            known->last_line = function->last_line;
    }
    return table_index(&map->functions, known);
}

uint32_t source_map_add_line(struct source_map *map, const struct stored_line *line)
{
    const struct stored_function *function = table_at(&map->functions, line->function);
    uint64_t hash = line->outer == NO_INDEX ? 0 : line_at(map, line->outer)->hash;
    struct map_line *known = record_for(&map->lines, line);

    hash = hash_word(hash_word(hash, function->key), string_hash(map, line->file));
    known->hash = hash_word(hash, line->line);
    return table_index(&map->lines, known);
}

void source_map_add_address(struct source_map *map, uint64_t address, uint32_t line)
{
    uint32_t count = map->addresses.count;
    struct stored_address *known = record_for(&map->addresses, &address);

    if (map->addresses.count > count || known->line == NO_INDEX ||
        (line != NO_INDEX && line_at(map, line)->hash < line_at(map, known->line)->hash))
        known->line = line;
}
