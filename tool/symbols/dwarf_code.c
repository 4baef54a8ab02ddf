#include "dwarf_code.h"

#include "dwarf_units.h"
#include "source_map_parts.h"
#include "tool/util/memory.h"

#include <dwarf.h>
#include <string.h>

/* A real function, or a call that was inlined into it. */
struct instance {
    const struct dwarf_function *function;
    uint32_t caller; /* an earlier instance, or NO_INDEX */
    uint32_t depth;
    const char *call_file;
    uint32_t call_line;
    uint32_t stored_call; /* the map's line for the call, or NO_INDEX until that is needed */
};

/* A wanted address, or the start of a row of the line table. */
struct point {
    uint64_t address;
    Dwarf_Line *row;               /* or NULL */
    struct wanted_address *wanted; /* or NULL */
    uint32_t instance;             /* the innermost that holds it */
};

/* The lines that a source function has within this real one. */
struct extent {
    uint64_t key;
    const char *file;
    uint32_t first, last;
    uint32_t stored_number; /* its index in the map + 1, or 0 */
};

/* One real function, while it is read. */
struct body {
    struct dwarf_lookup *lookup;
    struct dwarf_unit *unit;
    struct dwarf_walk walk;
    struct table ranges; /* of the entry that is being read */
    struct table instances, points, extents;
};

/* A unit's line table. libdw sorts the rows of discarded code in with the rest, and nothing tells
   them apart, so none below `trusted_from` is used. */
struct rows {
    Dwarf_Lines *lines;
    size_t count;
    uint64_t trusted_from;
};

uint64_t dwarf_live_ranges(const struct dwarf_lookup *lookup, Dwarf_Die *entry,
                           struct table *ranges)
{
    struct code_range range;
    Dwarf_Addr base = 0;
    uint64_t discarded_end = 0;
    ptrdiff_t at = 0;

    while ((at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0)
        if (range.start < lookup->lowest_code || range.start > range.end)
            discarded_end = max_of(discarded_end, range.end);
        else if (range.start < range.end)
            add_record(ranges, &range);
    lookup->cache->has_met_damage |= at < 0;
    return discarded_end;
}

/* The first wanted address without a line in the range, from index `*at` on; or NULL. */
static struct wanted_address *next_wanted(const struct dwarf_lookup *lookup,
                                          const struct code_range *range, size_t *at)
{
    while (*at < lookup->wanted.count) {
        struct wanted_address *wanted = table_at(&lookup->wanted, (*at)++);
        if (wanted->address >= range->end)
            break;
        if (wanted->line == NO_INDEX)
            return wanted;
    }
    return NULL;
}

bool dwarf_lookup_wants(const struct dwarf_lookup *lookup, const struct table *ranges)
{
    EACH (const struct code_range, range, ranges) {
        size_t at = index_at_or_after(&lookup->wanted, range->start);
        if (next_wanted(lookup, range, &at))
            return true;
    }
    return false;
}

static uint64_t row_address(const struct rows *rows, size_t index)
{
    Dwarf_Addr address = UINT64_MAX;
    dwarf_lineaddr(dwarf_onesrcline(rows->lines, index), &address);
    return address;
}

static size_t first_row_from(const struct rows *rows, uint64_t address)
{
    size_t low = 0;

    for (size_t high = rows->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (row_address(rows, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of several rows at one address, only the last has any code. */
static void add_points(struct body *body, const struct rows *rows, const struct code_range *range)
{
    size_t at = index_at_or_after(&body->lookup->wanted, range->start);

    for (struct wanted_address *wanted; (wanted = next_wanted(body->lookup, range, &at));) {
        struct point point = {.address = wanted->address, .wanted = wanted};
        if (wanted->address >= rows->trusted_from && rows->count > 0)
            point.row = dwarf_getsrc_die(&body->unit->lines_top, wanted->address);
        add_record(&body->points, &point);
    }
    for (size_t i = first_row_from(rows, max_of(range->start, rows->trusted_from));
         i < rows->count && row_address(rows, i) < range->end; i++) {
        struct point point = {.address = row_address(rows, i),
                              .row = dwarf_onesrcline(rows->lines, i)};
        if (i + 1 < rows->count && row_address(rows, i + 1) != point.address)
            add_record(&body->points, &point);
    }
}

static struct instance *instance_at(const struct body *body, uint32_t index)
{
    return table_at(&body->instances, index);
}

static void claim_points(struct body *body, Dwarf_Die *entry, uint32_t instance)
{
    uint32_t depth = instance_at(body, instance)->depth;
    struct point *points = body->points.records;

    body->ranges.count = 0;
    dwarf_live_ranges(body->lookup, entry, &body->ranges);
    EACH (const struct code_range, range, &body->ranges)
        for (size_t i = index_at_or_after(&body->points, range->start);
             i < body->points.count && points[i].address < range->end; i++)
            if (instance_at(body, points[i].instance)->depth <= depth)
                points[i].instance = instance;
}

/* A function that was split and joined again calls itself at its own name, and one variant of a
   destructor calls another. The source has neither call. */
static bool is_part_of_caller(const struct instance *call, const struct instance *caller,
                              Dwarf_Die *entry)
{
    const struct dwarf_function *function = call->function;
    Dwarf_Attribute found;

    if (function->key != caller->function->key)
        return false;
    if (function->is_destructor || !function->line || !call->call_line)
        return true;
    return call->call_line == function->line &&
           dwarf_attribute_number(dwarf_attr(entry, DW_AT_call_column, &found)) == function->column;
}

/* Returns the instance that the entry's code belongs to. */
static uint32_t add_call(struct body *body, Dwarf_Die *entry, uint32_t caller)
{
    struct dwarf_cache *cache = body->lookup->cache;
    Dwarf_Attribute found;
    struct instance call = {.function = dwarf_function_of(cache, entry),
                            .caller = caller,
                            .depth = instance_at(body, caller)->depth + 1,
                            .stored_call = NO_INDEX};

    call.call_file = dwarf_attribute_path(cache, dwarf_attr(entry, DW_AT_call_file, &found));
    call.call_line = dwarf_attribute_number(dwarf_attr(entry, DW_AT_call_line, &found));
    if (call.depth >= MAX_INLINE_DEPTH ||
        is_part_of_caller(&call, instance_at(body, caller), entry))
        return caller;
    add_record(&body->instances, &call);
    claim_points(body, entry, body->instances.count - 1);
    return body->instances.count - 1;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ENTRY bounds it
static void read_calls(struct body *body, Dwarf_Die *parent, uint32_t caller, unsigned depth)
{
    Dwarf_Die child;

    for (; depth < DEEPEST_ENTRY && dwarf_step(&body->walk, parent, &child); parent = NULL) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine)
            read_calls(body, &child, add_call(body, &child, caller), depth + 1);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                 tag == DW_TAG_catch_block)
            read_calls(body, &child, caller, depth + 1);
    }
}

static struct extent *extent_of(struct body *body, const struct dwarf_function *function)
{
    struct extent *extent = record_for(&body->extents, &function->key);

    if (!extent->file) {
        extent->file = function->file;
        extent->first = extent->last = function->line;
    }
    return extent;
}

/* A function without a position of its own is taken to begin at the first line of its code. */
static void extend(struct body *body, uint32_t instance, const char *file, uint32_t line)
{
    const struct dwarf_function *function = instance_at(body, instance)->function;
    struct extent *extent = extent_of(body, function);

    if (line == 0)
        return;
    if (extent->first == 0) {
        extent->file = file;
        extent->first = extent->last = line;
    } else if (line > extent->last && strcmp(file, extent->file) == 0) {
        extent->last = line;
    } else if (line < extent->first && !function->line && strcmp(file, extent->file) == 0) {
        extent->first = line;
    }
}

/* Returns the row's line, or 0. */
static uint32_t read_row(struct body *body, Dwarf_Line *row, const char **file)
{
    Dwarf_Files *files = NULL;
    size_t number = 0;
    int line = 0;

    *file = "";
    if (!row || dwarf_lineno(row, &line) != 0 || line <= 0 ||
        dwarf_line_file(row, &files, &number) != 0)
        return 0;
    *file = dwarf_unit_path(body->lookup->cache, body->unit, number);
    return (uint32_t)line;
}

static void measure_extents(struct body *body)
{
    const char *file = NULL;

    EACH (const struct point, point, &body->points)
        if (!point->wanted) {
            uint32_t line = read_row(body, point->row, &file);
            extend(body, point->instance, file, line);
        }
    EACH (const struct instance, call, &body->instances)
        if (call->caller != NO_INDEX)
            extend(body, call->caller, call->call_file, call->call_line);
}

static uint32_t store_function(struct body *body, const struct dwarf_function *function)
{
    struct source_map *map = body->lookup->map;
    struct extent *extent = extent_of(body, function);

    if (!extent->stored_number) {
        struct stored_function stored = {
            .key = function->key, .line = extent->first, .last_line = extent->last};
        stored.symbol = source_map_add_string(map, function->symbol);
        stored.name = source_map_add_string(map, function->name);
        stored.file = source_map_add_string(map, extent->file);
        extent->stored_number = source_map_add_function(map, &stored) + 1;
    }
    return extent->stored_number - 1;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ENTRY bounds it
static uint32_t store_line(struct body *body, uint32_t index, const char *file, uint32_t line)
{
    struct instance *instance = instance_at(body, index);

    if (instance->caller != NO_INDEX && instance->stored_call == NO_INDEX)
        instance->stored_call =
            store_line(body, instance->caller, instance->call_file, instance->call_line);
    struct stored_line stored = {.outer = instance->stored_call, .line = line};
    stored.function = store_function(body, instance->function);
    stored.file = source_map_add_string(body->lookup->map, file);
    return source_map_add_line(body->lookup->map, &stored);
}

static void look_in_function(struct dwarf_lookup *lookup, struct dwarf_unit *unit,
                             const struct rows *rows, Dwarf_Die *entry, const struct table *ranges)
{
    struct zone scratch = {0};
    struct body body = {.lookup = lookup,
                        .unit = unit,
                        .walk = {.cache = lookup->cache},
                        .ranges = LIST(&scratch, struct code_range),
                        .instances = LIST(&scratch, struct instance),
                        .points = LIST(&scratch, struct point),
                        .extents = KEYED_TABLE(&scratch, struct extent, file)};
    const struct instance real = {.function = dwarf_function_of(lookup->cache, entry),
                                  .caller = NO_INDEX,
                                  .stored_call = NO_INDEX};
    const char *file = NULL;

    add_record(&body.instances, &real);
    EACH (const struct code_range, range, ranges)
        add_points(&body, rows, range);
    table_sort(&body.points);
    read_calls(&body, entry, 0, 0);
    measure_extents(&body);
    EACH (const struct point, point, &body.points)
        if (point->wanted && !lookup->cache->has_met_damage) {
            uint32_t line = read_row(&body, point->row, &file);
            point->wanted->line = store_line(&body, point->instance, file, line);
        }
    zone_release(&scratch);
}

void dwarf_lookup_in_unit(struct dwarf_lookup *lookup, struct dwarf_unit *unit)
{
    struct dwarf_cache *cache = lookup->cache;
    struct zone scratch = {0};
    struct table ranges = LIST(&scratch, struct code_range);
    struct rows rows = {0};

    dwarf_unit_read_scopes(cache, unit);
    if (dwarf_hasattr(&unit->lines_top, DW_AT_stmt_list) &&
        dwarf_getsrclines(&unit->lines_top, &rows.lines, &rows.count) != 0)
        cache->has_met_damage = true;
    EACH (Dwarf_Die, function, &unit->real_functions) {
        uint64_t discarded_end = dwarf_live_ranges(lookup, function, &ranges);
        rows.trusted_from = max_of(rows.trusted_from, discarded_end);
    }
    EACH (Dwarf_Die, function, &unit->real_functions) {
        ranges.count = 0;
        dwarf_live_ranges(lookup, function, &ranges);
        if (!cache->has_met_damage && dwarf_lookup_wants(lookup, &ranges))
            look_in_function(lookup, unit, &rows, function, &ranges);
    }
    zone_release(&scratch);
}
