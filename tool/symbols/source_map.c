#include "source_map.h"

#include "source_map_parts.h"
#include "tool/util/memory.h"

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

const struct module_id *source_map_id(const struct source_map *map)
{
    return &map->id;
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

void source_map_absorb(struct source_map *map, const struct source_map *other)
{
    struct zone scratch = {0};
    uint32_t *strings = allocate_in(&scratch, other->strings.count, sizeof *strings);
    uint32_t *functions = allocate_in(&scratch, other->functions.count, sizeof *functions);
    uint32_t *lines = allocate_in(&scratch, other->lines.count, sizeof *lines);

    for (uint32_t i = 0; i < other->strings.count; i++)
        strings[i] = source_map_add_string(map, source_map_text(other, i));
    for (uint32_t i = 0; i < other->functions.count; i++) {
        struct stored_function function = *(struct stored_function *)table_at(&other->functions, i);
        function.symbol = strings[function.symbol];
        function.name = strings[function.name];
        function.file = strings[function.file];
        functions[i] = source_map_add_function(map, &function);
    }
    for (uint32_t i = 0; i < other->lines.count; i++) {
        struct stored_line line = line_at(other, i)->stored;
        line.outer = line.outer == NO_INDEX ? NO_INDEX : lines[line.outer];
        line.function = functions[line.function];
        line.file = strings[line.file];
        lines[i] = source_map_add_line(map, &line);
    }
    for (uint32_t i = 0; i < other->addresses.count; i++) {
        const struct stored_address *known = table_at(&other->addresses, i);
        source_map_add_address(map, known->address,
                               known->line == NO_INDEX ? NO_INDEX : lines[known->line]);
    }
    zone_release(&scratch);
}
