#include "explanation.h"

#include "further_calls.h"
#include "lib/base/hash.h"
#include "tool/input/scaling.h"
#include "tool/model/call_tree.h"
#include "tool/model/groups.h"
#include "tool/model/work_doubts.h"
#include "tool/util/memory.h"

#include <math.h>
#include <stdlib.h>

/* What has less than this part of the greatest growth explains nothing. */
enum { LEAST_PART = 50, MOST_FUNCTIONS_WITH_LINES = 5, LONGEST_PATH = 40 };

struct profile *narrowed_to_failure(const struct verdict *verdict, struct profile *profile)
{
    struct table failed = SET(verdict->regions.zone, uint64_t);

    EACH (const struct increase, region, &verdict->regions)
        if (region->is_over)
            record_for_word(&failed, hash_string(region->region));
    return verdict->total.is_over && !verdict->is_per_iteration
               ? profile
               : profile_of_regions(profile, &failed);
}

static void keep_greatest(struct table *increases)
{
    const struct increase *all = increases->records;

    sort_increases(increases);
    while (increases->count && growth_of(&all[increases->count - 1]) <= growth_of(all) / LEAST_PART)
        increases->count--;
}

/* Each side has its doubt, where samples have shared out library work. */
static bool is_beyond_chance(const struct diff *diff, const struct increase *increase,
                             const struct figures *after, enum figure metric, enum grain grain)
{
    return metric != INSTRUCTIONS || !diff->measured.is_counted[LIBRARY_WORK] ||
           !after->of[LIBRARY_WORK].samples ||
           (double)growth_of(increase) > M_SQRT2 * doubt_of_work(after, grain);
}

static struct table lines_of(const struct diff *diff, enum side side, uint32_t change,
                             enum figure metric)
{
    const struct model *model = diff->models[side];
    bool *is_selected = allocate(model->function_count, sizeof *is_selected);

    for (size_t i = 0; i < model->function_count; i++)
        is_selected[i] = diff->change_of[side][i] == change;
    struct table lines = make_groups(model, BY_LINE, is_selected);
    EACH (struct group, line, &lines)
        line->figures.of[metric].value = judged_amount(&line->figures, metric, &diff->measured);
    free(is_selected);
    return lines;
}

static int64_t offset_in_function(const struct model *model, struct position position)
{
    return (int64_t)position.line - model->functions[position.function].line;
}

static bool is_same_line(const struct diff *diff, const struct group *old, const struct group *new)
{
    return offset_in_function(diff->models[BEFORE], old->position) ==
           offset_in_function(diff->models[AFTER], new->position);
}

/* An edit renumbers lines. So a line that did the same work as some earlier one is taken to be that
   one, and the rest are paired by their distance from the function's start. */
static void add_lines(struct table *increases, const struct diff *diff, uint32_t change,
                      enum figure metric)
{
    struct table old = lines_of(diff, BEFORE, change, metric);
    struct table new = lines_of(diff, AFTER, change, metric);

    for (int takes_moved = 0; takes_moved < 2; takes_moved++)
        EACH (struct group, line, &new)
            EACH (struct group, earlier, &old)
                if (earlier->position.line &&
                    earlier->figures.of[metric].value == line->figures.of[metric].value &&
                    (takes_moved || is_same_line(diff, earlier, line)))
                    earlier->figures.of[metric].value = line->figures.of[metric].value = 0;
    EACH (const struct group, line, &new) {
        struct increase increase = {.name = diff->changes[change].name,
                                    .position = line->position,
                                    .amounts[AFTER] = line->figures.of[metric].value};
        EACH (const struct group, earlier, &old)
            if (earlier->position.line && is_same_line(diff, earlier, line))
                increase.amounts[BEFORE] += earlier->figures.of[metric].value;
        increase.is_unpaired = !increase.amounts[BEFORE];
        if (line->position.line &&
            is_beyond_chance(diff, &increase, &line->figures, metric, OF_LINE))
            add_record(increases, &increase);
    }
}

/* A stack's instrumented functions, and what the last of them has on it. */
struct way {
    uint64_t hash;
    uint64_t amounts[SIDES];
    size_t node; /* one such stack in the later tree */
};

static struct call_tree add_ways(struct table *ways, const struct diff *diff, enum side side,
                                 uint32_t change, enum figure figure)
{
    const struct model *model = diff->models[side];
    struct call_tree tree = tree_for(model, figure);
    uint64_t *hashes = allocate(tree.node_count, sizeof *hashes);
    const bool is_metered = figure_kinds[figure].is_metered; /* and so charged to its owner */

    for (size_t i = 0; i < tree.node_count; i++) {
        const struct call_node *node = &tree.nodes[i];
        uint64_t above = node->parent == NO_INDEX ? 0 : hashes[node->parent];
        hashes[i] = model->functions[node->function].is_instrumented
                        ? hash_bytes(above, &diff->change_of[side][node->function], sizeof change)
                        : above;
    }
    for (size_t i = 0; i < (is_metered ? model->node_count : tree.node_count); i++) {
        uint64_t amount =
            (is_metered ? &model->nodes[i].figures : &tree.nodes[i].figures)->of[figure].value;
        size_t at = is_metered ? tree.of_stack_node[model->nodes[i].owner] : i;
        if (!amount || diff->change_of[side][tree.nodes[at].function] != change)
            continue;
        struct way *way = record_for_word(ways, hashes[at]);
        way->amounts[side] += amount;
        way->node = at;
    }
    free(hashes);
    return tree;
}

static double gain_of(const struct way *way)
{
    return (double)way->amounts[AFTER] - (double)way->amounts[BEFORE];
}

/* The stack on which the function has gained most of a figure, without the plain code around it. */
static void find_path(struct verdict *verdict, const struct diff *diff, uint32_t change,
                      enum figure figure)
{
    const struct model *model = diff->models[AFTER];
    struct table ways = KEYED_TABLE(model_zone(model), struct way, amounts);
    const struct way *best = NULL;
    const char *path = NULL;

    add_ways(&ways, diff, BEFORE, change, figure);
    struct call_tree tree = add_ways(&ways, diff, AFTER, change, figure);
    EACH (const struct way, way, &ways) {
        if (!way->amounts[AFTER])
            continue;
        verdict->is_path_estimated = best != NULL;
        best = !best || gain_of(way) > gain_of(best) ? way : best;
    }
    for (size_t i = 0, depth = best ? call_tree_stack(&tree, best->node) : 0;
         i < min_of(depth, LONGEST_PATH); i++) {
        const struct function *function = &model->functions[tree.nodes[tree.stack[i]].function];
        if (function->is_instrumented)
            path = path ? format_string("%s > %s", function->source_name, path)
                        : function->source_name;
    }
    verdict->path = path;
}

/* Of the two kinds of instructions, the one that has grown more. */
static enum figure grown_part(const struct diff *diff, uint32_t change, enum figure metric)
{
    const struct figures *figures = diff->changes[change].figures;
    uint64_t growths[2];

    for (size_t i = 0; i < COUNT_OF(growths); i++)
        growths[i] = excess_over(figures[AFTER].of[i ? LIBRARY_WORK : metric].value,
                                 figures[BEFORE].of[i ? LIBRARY_WORK : metric].value);
    return metric == INSTRUCTIONS && diff->measured.is_counted[LIBRARY_WORK] &&
                   growths[1] > growths[0]
               ? LIBRARY_WORK
               : metric;
}

/* They are worth naming if they account for half of the functions' growth. */
static void add_calling_lines(struct verdict *verdict, const struct diff *diff)
{
    uint64_t growth = 0;

    EACH (const struct increase, function, &verdict->functions)
        growth += growth_of(function);
    uint32_t maker = maker_of_further_calls(diff, growth / 2);
    if (maker != NO_INDEX)
        add_lines(&verdict->calling_lines, diff, maker, CALL_COUNT);
    keep_greatest(&verdict->calling_lines);
}

void explain(struct verdict *verdict, const struct diff *diff)
{
    /* Every wait and system call ends in the C library, so it is put down to the program's
     * functions above it. */
    const bool has_lines =
        verdict->metric == INSTRUCTIONS || figure_kinds[verdict->metric].is_metered;
    const enum figure figure = has_lines ? verdict->metric : figure_for_tables(verdict->metric);

    for (uint32_t i = 0; i < diff->count; i++) {
        const struct change *change = &diff->changes[i];
        struct increase function = {
            .name = change->name,
            .change = i,
            .amounts = {judged_amount(&change->figures[BEFORE], figure, &diff->measured),
                        judged_amount(&change->figures[AFTER], figure, &diff->measured)}};
        if ((figure == verdict->metric || change->function->is_instrumented) &&
            is_beyond_chance(diff, &function, &change->figures[AFTER], figure, OF_FUNCTION))
            add_record(&verdict->functions, &function);
    }
    keep_greatest(&verdict->functions);
    EACH (const struct increase, function, &verdict->functions)
        if (has_lines && table_index(&verdict->functions, function) < MOST_FUNCTIONS_WITH_LINES)
            add_lines(&verdict->lines, diff, function->change, verdict->metric);
    keep_greatest(&verdict->lines);
    if (!has_lines || !verdict->functions.count)
        return;
    uint32_t first = ((const struct increase *)verdict->functions.records)->change;
    find_path(verdict, diff, first, grown_part(diff, first, figure));
    if (figure == INSTRUCTIONS)
        add_calling_lines(verdict, diff);
}
