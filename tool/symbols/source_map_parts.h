/* The inside of a source map, for those that fill it or store it. */
#ifndef ARCTALLY_TOOL_SYMBOLS_SOURCE_MAP_PARTS_H
#define ARCTALLY_TOOL_SYMBOLS_SOURCE_MAP_PARTS_H

#include "lib/base/table.h"
#include "lib/layout/source.h"

struct map_string {
    uint64_t hash;
    uint64_t collisions; /* how many earlier strings have that hash */
    const char *text;
};

struct map_line {
    struct stored_line stored;
    uint64_t hash; /* of what the whole chain says */
};

/* Its records are the stored ones, but that a string is an index into `strings`, where 0 is "". */
struct source_map {
    struct zone *zone;
    struct module_id id;
    struct table strings;   /* struct map_string */
    struct table functions; /* struct stored_function, by key */
    struct table lines;     /* struct map_line, by its stored part */
    struct table addresses; /* struct stored_address, by address */
};

static inline const char *source_map_text(const struct source_map *map, uint32_t string)
{
    return ((const struct map_string *)table_at(&map->strings, string))->text;
}

static inline const struct map_line *line_at(const struct source_map *map, uint32_t index)
{
    return index == NO_INDEX ? NULL : table_at(&map->lines, index);
}

/* Each of these returns the index of the record, which it adds if it is new. Where two records of
   one function or address disagree, the outcome does not depend on which came first. */
uint32_t source_map_add_string(struct source_map *map, const char *text);
uint32_t source_map_add_function(struct source_map *map, const struct stored_function *function);
uint32_t source_map_add_line(struct source_map *map, const struct stored_line *line);
void source_map_add_address(struct source_map *map, uint64_t address, uint32_t line);

#endif
