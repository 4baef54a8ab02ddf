/* lcov's tracefile: for each source file, how often its functions and its lines ran. */
#include "export.h"
#include "lib/base/hash.h"
#include "tool/util/compare.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A function or a line. */
struct item {
    uint64_t path_hash, name_hash;
    uint64_t line;
    const char *path;
    const char *name; /* NULL for a line */
    uint64_t count;
    bool is_listed; /* a function that only ran inlined is not, unless a range needs it */
};

static struct item *add_item(struct table *items, struct position position, const char *name,
                             uint64_t count)
{
    struct item *item =
        record_for(items, (uint64_t[]){hash_string(position.path), name ? hash_string(name) : 0,
                                       position.line});

    item->path = position.path;
    item->name = name;
    item->count += count;
    return item;
}

static const char lambda_mark[] = "{lambda(";

/* lcov 2 knows a lambda only by its demangled name. */
static const char *name_for_lcov(const struct function *function)
{
    bool is_lambda = function->is_named_by_compiler && strstr(function->name, lambda_mark);

    return function->symbol[0] && !is_lambda ? function->symbol : function->name;
}

/* As in gcov, a function is listed if it has code of its own. Entries to its inlined copies are not
   counted, but lcov rejects a function that has no entry although its lines ran. */
static void add_functions(struct table *items, const struct model *model)
{
    bool *has_code = allocate_in(items->zone, model->function_count, sizeof *has_code);

    EACH (const struct code_node, node, &model->code)
        has_code[node->position.function] |=
            node->parent == NO_INDEX && node->executions.is_counted;
    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        if ((has_code[i] || function->holds_counts) && function->line && function->path[0])
            add_item(items, (struct position){.line = function->line, .path = function->path},
                     name_for_lcov(function),
                     max_of(function->figures.of[CALL_COUNT].value, function->holds_counts))
                ->is_listed |= has_code[i];
    }
}

/* A file's functions come before its lines. */
static int compare_items(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;

    return FIRST_ORDER(strcmp(a->path, b->path), !a->name - !b->name,
                       compare_ascending(a->line, b->line),
                       a->name && b->name ? strcmp(a->name, b->name) : 0);
}

/* Whether lcov 2 takes the function before this one to end here. */
static bool starts_a_range(const struct item *function)
{
    return !strstr(function->name, lambda_mark) ||
           fnmatch("*.@([chiCHI]|icc|cpp|cc|cxx|hh|hpp|hxx)", function->path, FNM_EXTMATCH) != 0;
}

/* The records that lcov 1 can read don't say where a function ends. lcov 2 gives it all lines up to
   the next one, and rejects the file if one of those ran although the function did not. So the
   inlined function that has such a line is listed after all. If there is none, the line is of a
   function around this one, which then has to go unlisted. */
static void settle_ranges(struct item *first, const struct item *lines, const struct item *end)
{
    uint64_t next_start = UINT64_MAX, next_hit = UINT64_MAX;
    struct item *next_inlined = NULL;

    for (struct item *group_end = first + (lines - first), *group = group_end; group > first;
         group_end = group) {
        uint64_t line = group[-1].line;
        bool has_run = false, has_range = false;

        for (; end > lines && end[-1].line >= line; end--)
            next_hit = end[-1].count ? end[-1].line : next_hit;
        while (group > first && group[-1].line == line) {
            group--;
            has_run |= group->is_listed && group->count;
            has_range |= group->is_listed && starts_a_range(group);
            next_inlined = !group->is_listed && starts_a_range(group) ? group : next_inlined;
        }
        if (has_range && !has_run && next_hit < next_start) {
            has_range = next_inlined && next_inlined->line <= next_hit;
            if (has_range) {
                next_inlined->is_listed = true;
                next_inlined->line = next_hit; /* genhtml wants a line with a count */
            }
            for (struct item *function = group; !has_range && function < group_end; function++)
                function->is_listed = false;
        }
        next_start = has_range ? line : next_start;
    }
}

/* lcov ends a name at a comma. */
static void write_function_record(FILE *out, const char *tag, uint64_t number, const char *name)
{
    char *copy = checked(strdup(name));

    for (char *comma = copy; (comma = strchr(comma, ','));)
        *comma = ';';
    fprintf(out, "%s:%" PRIu64 ",", tag, number);
    write_printable(out, copy);
    fputc('\n', out);
    free(copy);
}

static void write_totals(FILE *out, const char *tag, const struct item *first,
                         const struct item *end)
{
    size_t hit = 0;

    for (const struct item *item = first; item < end; item++)
        hit += item->count > 0;
    fprintf(out, "%sF:%td\n%sH:%zu\n", tag, end - first, tag, hit);
}

static void write_file(FILE *out, struct item *first, const struct item *end)
{
    const struct item *lines = first;
    struct item *listed_end = first;

    fputs("TN:\nSF:", out);
    write_printable(out, first->path);
    fputc('\n', out);
    while (lines < end && lines->name)
        lines++;
    settle_ranges(first, lines, end);
    for (const struct item *function = first; function < lines; function++)
        if (function->is_listed)
            *listed_end++ = *function;
    for (const struct item *function = first; function < listed_end; function++)
        write_function_record(out, "FN", function->line, function->name);
    for (const struct item *function = first; function < listed_end; function++)
        write_function_record(out, "FNDA", function->count, function->name);
    write_totals(out, "FN", first, listed_end);
    for (const struct item *line = lines; line < end; line++)
        fprintf(out, "DA:%" PRIu64 ",%" PRIu64 "\n", line->line, line->count);
    write_totals(out, "L", lines, end);
    fputs("end_of_record\n", out);
}

void export_lcov(FILE *out, const struct export_request *request)
{
    const struct model *model = request->model;
    struct table table = KEYED_TABLE(model_zone(model), struct item, path);

    add_functions(&table, model);
    EACH (const struct code_node, node, &model->code)
        if (node->executions.is_counted)
            add_item(&table, node->position, NULL, node->executions.count);

    sort_records(&table, compare_items);
    struct item *items = table.records;
    for (size_t first = 0, end = 0; first < table.count; first = end) {
        while (end < table.count && strcmp(items[end].path, items[first].path) == 0)
            end++;
        write_file(out, items + first, items + end);
    }
}
