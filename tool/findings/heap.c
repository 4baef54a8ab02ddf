#include "heap.h"

#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <string.h>

enum { NS_PER_MS = 1000000 };

static int compare_lines(const void *left, const void *right, void *metric)
{
    const struct group *a = left;
    const struct group *b = right;
    const enum figure keys[] = {*(enum figure *)metric, SELF_ALLOCATED, SELF_ALLOCATIONS};
    int order = 0;

    for (size_t i = 0; !order && i < COUNT_OF(keys); i++)
        order = compare_descending(a->figures.of[keys[i]].value, b->figures.of[keys[i]].value);
    return order ? order : strverscmp(a->name, b->name);
}

static bool has_allocated(const struct figures *figures)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_of_heap(figure) && figure_kinds[figure].own == figure && figures->of[figure].value)
            return true;
    return false;
}

struct table allocating_lines(const struct model *model, const bool *is_selected,
                              enum figure metric)
{
    struct table all = make_groups(model, BY_LINE, is_selected);
    struct table lines = LIST(model_zone(model), struct group);

    EACH (const struct group, line, &all)
        if (has_allocated(&line->figures))
            add_record(&lines, line);
    sort_records_with(&lines, compare_lines, &metric);
    return lines;
}

static uint64_t kind_of(const struct total_measure *row)
{
    return row->count ? row->measure & ~MEASURE_MILLISECONDS : 0;
}

static uint64_t time_of(const struct model *model, const struct total_measure *row)
{
    return excess_over((row->measure & MEASURE_MILLISECONDS) * NS_PER_MS, model->profile->start_ns);
}

static bool is_whole_run(const struct profile *profile)
{
    return !profile->request.selection && !profile->dropped_copies;
}

struct table heap_curve(const struct model *model)
{
    struct table steps = KEYED_TABLE(model_zone(model), struct heap_step, bytes);
    uint64_t level = 0;

    EACH (const struct total_measure, row, &model->profile->tally.measures)
        if ((kind_of(row) == MEASURE_HEAP_RISE || kind_of(row) == MEASURE_HEAP_FALL) &&
            is_whole_run(model->profile))
            ((struct heap_step *)record_for_word(&steps, time_of(model, row)))->bytes +=
                kind_of(row) == MEASURE_HEAP_RISE ? row->count : -row->count;
    table_sort(&steps);
    EACH (struct heap_step, step, &steps)
        step->bytes = (int64_t)(level += step->bytes) > 0 ? level : 0;
    return steps;
}

bool find_peak_time(const struct model *model, uint64_t *time_ns)
{
    size_t peaks = 0;

    EACH (const struct total_measure, row, &model->profile->tally.measures)
        if (kind_of(row) == MEASURE_HEAP_PEAK) {
            *time_ns = time_of(model, row);
            peaks++;
        }
    return peaks == 1 && is_whole_run(model->profile);
}

bool shows_heap_growth(const struct model *model)
{
    const struct profile *profile = model->profile;
    return has_snapshots(profile) || profile->request.stretch.since ||
           profile->request.stretch.until;
}
