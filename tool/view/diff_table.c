#include "text_table.h"
#include "tool/model/diff.h"
#include "tool/util/memory.h"

#include <inttypes.h>

enum { SELF, SELF_CHANGE, TOTAL_CHANGE, CALLS, CALLS_CHANGE, CALLS_SHARE, MODULE, NAME };

static const struct column columns[] = {
    [SELF] = {"self s", false, 4},
    [SELF_CHANGE] = {"+/- self", false, 1},
    [TOTAL_CHANGE] = {"+/- total", false, 5},
    [CALLS] = {"calls", false, 3},
    [CALLS_CHANGE] = {"+/- calls", false, 0},
    [CALLS_SHARE] = {"+/-%", false, 2},
    [MODULE] = {"module", true, 6},
    [NAME] = {"function", true, 0},
};

static const char *time_change(char buffer[CELL_SIZE], struct span before, struct span after)
{
    bool are_both_few = is_rough((struct span){.samples = max_of(before.samples, after.samples)});

    if (before.nanoseconds == after.nanoseconds)
        return "0.000";
    snprintf(buffer, CELL_SIZE, "%s%+.3f", are_both_few ? "~" : "",
             in_seconds(after.nanoseconds) - in_seconds(before.nanoseconds));
    return buffer;
}

static const char *calls_change(char buffer[CELL_SIZE], uint64_t before, uint64_t after)
{
    if (before == after)
        return "0";
    snprintf(buffer, CELL_SIZE, "%c%" PRIu64, after > before ? '+' : '-',
             distance_between(before, after));
    return buffer;
}

static const char *calls_share(char buffer[CELL_SIZE], const struct change *change)
{
    uint64_t before = change->figures[BEFORE].calls;

    if (!change->ran[BEFORE] || !change->ran[AFTER])
        return change->ran[AFTER] ? "new" : "gone";
    if (!has_call_counts(change) || !before)
        return "-";
    if (change->figures[AFTER].calls == before)
        return "0.0";
    snprintf(buffer, CELL_SIZE, "%+.1f", percent_of(change->figures[AFTER].calls, before) - 100);
    return buffer;
}

static const char *cell(const void *rows, size_t row, size_t column, char buffer[CELL_SIZE])
{
    const struct change *change = (const struct change *)rows + row;
    const struct figures *before = &change->figures[BEFORE];
    const struct figures *after = &change->figures[AFTER];

    switch (column) {
    case SELF:
        return format_seconds(buffer, after->self);
    case SELF_CHANGE:
        return time_change(buffer, before->self, after->self);
    case TOTAL_CHANGE:
        return time_change(buffer, before->total, after->total);
    case CALLS:
        return has_call_counts(change) ? format_count(buffer, after->calls) : "-";
    case CALLS_CHANGE:
        return has_call_counts(change) ? calls_change(buffer, before->calls, after->calls) : "-";
    case CALLS_SHARE:
        return calls_share(buffer, change);
    case MODULE:
        return change->module;
    default:
        return change->name;
    }
}

void write_diff_table(const struct destination *destination, const struct diff *diff)
{
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct model *model = diff->models[side];
        print_line(destination, format_string("%s %.3f s of CPU time, %" PRIu64 " calls in %s",
                                              side == BEFORE ? "before:" : "after: ",
                                              in_seconds(model->cpu.nanoseconds), model->calls,
                                              model->profile->path));
    }
    print_line(destination, "");
    if (diff->count || diff->left_out)
        print_table(destination, columns, COUNT_OF(columns), diff->changes, diff->count, cell);
    else
        print_line(destination, "no changes");
    if (diff->left_out)
        print_line(destination, format_string("(and %zu more)", diff->left_out));
    print_legend(destination);
}
