/* A source map as a file. */
#include "source_map.h"
#include "source_map_parts.h"
#include "tool/util/memory.h"

#include <string.h>

enum { STRINGS, MODULE, FUNCTIONS, LINES, ADDRESSES, VIEW_COUNT };

struct string_start {
    uint64_t offset;
    uint32_t string;
};

struct parser {
    struct source_map *map;
    struct table starts; /* struct string_start, sorted */
    uint32_t *functions; /* by their index in the file */
    uint32_t *lines;
};

static void parse_strings(struct parser *parser, const struct table_view *view)
{
    const char *text = view->records;

    for (size_t at = 0; at < view->count; at += strlen(text + at) + 1) {
        struct string_start start = {at, source_map_add_string(parser->map, text + at)};
        add_record(&parser->starts, &start);
    }
}

/* Turns an offset into an index. An offset within a string is refused, since all the tails of one
   long string would take memory by the square of its length. */
static bool parse_string(const struct parser *parser, uint32_t *field)
{
    const struct string_start *start =
        find_exactly(parser->starts.records, parser->starts.count, sizeof *start, *field);

    if (start)
        *field = start->string;
    return start != NULL;
}

static bool parse_functions(struct parser *parser, const struct table_view *view)
{
    parser->functions = allocate_in(parser->starts.zone, view->count, sizeof(uint32_t));
    for (size_t i = 0; i < view->count; i++) {
        struct stored_function function = ((const struct stored_function *)view->records)[i];
        if (!parse_string(parser, &function.symbol) || !parse_string(parser, &function.name) ||
            !parse_string(parser, &function.file))
            return false;
        parser->functions[i] = source_map_add_function(parser->map, &function);
    }
    return true;
}

static bool parse_lines(struct parser *parser, const struct table_view *view, size_t function_count)
{
    uint16_t *depths = allocate_in(parser->starts.zone, view->count, sizeof *depths);

    parser->lines = allocate_in(parser->starts.zone, view->count, sizeof(uint32_t));
    for (size_t i = 0; i < view->count; i++) {
        struct stored_line line = ((const struct stored_line *)view->records)[i];
        if (line.function >= function_count || !parse_string(parser, &line.file))
            return false;
        if (line.outer != NO_INDEX) {
            if (line.outer >= i || depths[line.outer] + 1 >= MAX_INLINE_DEPTH)
                return false;
            depths[i] = depths[line.outer] + 1;
            line.outer = parser->lines[line.outer];
        }
        line.function = parser->functions[line.function];
        parser->lines[i] = source_map_add_line(parser->map, &line);
    }
    return true;
}

static bool parse_addresses(struct parser *parser, const struct table_view *view, size_t line_count)
{
    const struct stored_address *addresses = view->records;

    for (size_t i = 0; i < view->count; i++) {
        uint32_t line = addresses[i].line;
        if ((line != NO_INDEX && line >= line_count) ||
            (i > 0 && addresses[i].address <= addresses[i - 1].address))
            return false;
        source_map_add_address(parser->map, addresses[i].address,
                               line == NO_INDEX ? NO_INDEX : parser->lines[line]);
    }
    return true;
}

bool source_map_parse(struct source_map *map, struct bytes file, struct zone *scratch,
                      struct failure *failure)
{
    struct parser parser = {.map = map, .starts = LIST(scratch, struct string_start)};
    struct table_view views[VIEW_COUNT] = {
        [STRINGS] = {.type = TABLE_STRINGS, .record_size = 1},
        [MODULE] = {.type = TABLE_SOURCE_MODULE, .record_size = sizeof(struct module_id)},
        [FUNCTIONS] = {.type = TABLE_SOURCE_FUNCTIONS,
                       .record_size = sizeof(struct stored_function)},
        [LINES] = {.type = TABLE_SOURCE_LINES, .record_size = sizeof(struct stored_line)},
        [ADDRESSES] = {.type = TABLE_SOURCE_ADDRESSES,
                       .record_size = sizeof(struct stored_address)}};

    if (!tables_parse(scratch, file, FILE_SOURCE, views, VIEW_COUNT, failure))
        return false;
    if (views[MODULE].count != 1)
        return fail(failure, "damaged: it names no module");
    map->id = *(const struct module_id *)views[MODULE].records;
    parse_strings(&parser, &views[STRINGS]);
    if (!parse_functions(&parser, &views[FUNCTIONS]))
        return fail(failure, "damaged: a function is malformed");
    if (!parse_lines(&parser, &views[LINES], views[FUNCTIONS].count))
        return fail(failure, "damaged: a line is malformed");
    return parse_addresses(&parser, &views[ADDRESSES], views[LINES].count) ||
           fail(failure, "damaged: an address is malformed");
}

/* Records are written when an address first needs them, which gives them an order of their own. */
struct writer {
    const struct source_map *map;
    struct table strings, functions, lines;
    /* By index in the map: a string's offset, or a record's index + 1. It is 0 until written. */
    uint32_t *string_offsets, *function_numbers, *line_numbers;
};

static uint32_t write_string(struct writer *writer, uint32_t string)
{
    if (!writer->string_offsets[string]) {
        const char *text = source_map_text(writer->map, string);
        writer->string_offsets[string] = strings_add(&writer->strings, text, strlen(text));
    }
    return writer->string_offsets[string];
}

static uint32_t write_function(struct writer *writer, uint32_t index)
{
    if (!writer->function_numbers[index]) {
        struct stored_function function =
            *(struct stored_function *)table_at(&writer->map->functions, index);
        function.symbol = write_string(writer, function.symbol);
        function.name = write_string(writer, function.name);
        function.file = write_string(writer, function.file);
        add_record(&writer->functions, &function);
        writer->function_numbers[index] = writer->functions.count;
    }
    return writer->function_numbers[index] - 1;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_INLINE_DEPTH bounds it
static uint32_t write_line(struct writer *writer, uint32_t index)
{
    if (index == NO_INDEX)
        return NO_INDEX;
    if (!writer->line_numbers[index]) {
        struct stored_line line = ((struct map_line *)table_at(&writer->map->lines, index))->stored;
        line.outer = write_line(writer, line.outer);
        line.function = write_function(writer, line.function);
        line.file = write_string(writer, line.file);
        add_record(&writer->lines, &line);
        writer->line_numbers[index] = writer->lines.count;
    }
    return writer->line_numbers[index] - 1;
}

struct bytes source_map_assemble(const struct source_map *map, struct omissions omissions,
                                 struct zone *zone)
{
    struct zone scratch = {0};
    struct table addresses = LIST(&scratch, struct stored_address);
    struct writer writer = {
        .map = map,
        .strings = LIST(&scratch, char),
        .functions = LIST(&scratch, struct stored_function),
        .lines = LIST(&scratch, struct stored_line),
        .string_offsets = allocate_in(&scratch, map->strings.count, sizeof(uint32_t)),
        .function_numbers = allocate_in(&scratch, map->functions.count, sizeof(uint32_t)),
        .line_numbers = allocate_in(&scratch, map->lines.count, sizeof(uint32_t))};

    write_string(&writer, 0);
    EACH (const struct stored_address, address, &map->addresses)
        if (!(omissions.known && source_map_knows(omissions.known, address->address)) &&
            !(omissions.without_lines && address->line == NO_INDEX))
            add_record(&addresses, address);
    table_sort(&addresses);
    EACH (struct stored_address, address, &addresses)
        address->line = write_line(&writer, address->line);

    const struct table_view views[VIEW_COUNT] = {
        [STRINGS] = VIEW_OF(TABLE_STRINGS, &writer.strings),
        [MODULE] = {TABLE_SOURCE_MODULE, sizeof map->id, &map->id, 1},
        [FUNCTIONS] = VIEW_OF(TABLE_SOURCE_FUNCTIONS, &writer.functions),
        [LINES] = VIEW_OF(TABLE_SOURCE_LINES, &writer.lines),
        [ADDRESSES] = VIEW_OF(TABLE_SOURCE_ADDRESSES, &addresses)};
    struct bytes file = tables_assemble(zone, FILE_SOURCE, views, VIEW_COUNT);
    checked(scratch.exhausted ? NULL : (void *)file.data);
    zone_release(&scratch);
    return writer.lines.count ? file : (struct bytes){0};
}
