/* html/timeline.js reads the rows that are written here. */
#include "timeline.h"

#include "tool/model/groups.h"
#include "tool/model/origins.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/view/interval.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { TOP_FUNCTIONS = 6, MOST_CPUS = 1024 };
enum plot { PLOT_CALLS, PLOT_TIME, PLOT_CPUS, PLOTS };

/* A line of a plot. Each plot's first is the sum of everything. */
struct series {
    uint64_t plot, subject; /* a function's index, or a CPU as in a frame */
    uint64_t value;
};

#define EVERYTHING UINT64_MAX

static uint64_t value_in(const struct figures *figures, enum plot plot)
{
    return plot == PLOT_CALLS ? figures->of[CALL_COUNT].value : figures->of[SELF_TIME].value;
}

static void add_series(struct table *all, enum plot plot, uint64_t subject)
{
    checked(table_intern(all, (uint64_t[]){plot, subject}));
}

static void add_top_functions(struct table *all, const struct model *model, enum plot plot)
{
    add_series(all, plot, EVERYTHING);
    for (size_t rank = 0; rank < TOP_FUNCTIONS; rank++) {
        size_t best = OUTSIDE;
        for (size_t i = OUTSIDE + 1; i < model->function_count; i++)
            if (value_in(&model->functions[i].figures, plot) >
                    value_in(&model->functions[best].figures, plot) &&
                !table_find(all, (uint64_t[]){plot, i}))
                best = i;
        if (best != OUTSIDE)
            add_series(all, plot, best);
    }
}

static void add_cpus(struct table *all, const struct model *model)
{
    bool *everything = allocate(model->function_count, sizeof *everything);

    memset(everything, true, model->function_count);
    struct table cpus = make_groups(model, BY_CPU, everything);
    table_sort(&cpus);
    add_series(all, PLOT_CPUS, EVERYTHING);
    EACH (const struct group, cpu, &cpus)
        if (cpu->key[0] != NO_CPU && table_index(&cpus, cpu) < MOST_CPUS)
            add_series(all, PLOT_CPUS, cpu->key[0]);
    free(everything);
}

static void add_to_series(struct table *all, enum plot plot, uint64_t subject, uint64_t value)
{
    struct series *series = value ? table_find(all, (uint64_t[]){plot, subject}) : NULL;
    if (series)
        series->value += value;
}

static void add_to_plot(struct table *all, enum plot plot, uint64_t subject, uint64_t value)
{
    add_to_series(all, plot, EVERYTHING, value);
    add_to_series(all, plot, subject, value);
}

/* `innermost` has the last node of each frame. */
static void add_gains(struct table *all, const struct origin_reader *reader,
                      const uint32_t *innermost)
{
    const struct model *model = reader->model;

    EACH (const struct received_calls, received, &reader->calls)
        add_to_plot(all, PLOT_CALLS, received->function, received->calls);
    EACH (const struct share, share, &reader->ledger.shares) {
        if (share->kind != ROW_FRAME)
            continue;
        const struct total_frame *frame = table_at(&model->profile->tally.frames, share->row);
        if (!is_cpu_frame(frame) || (frame->place == PLACE_UNSAMPLED && !model->unsampled_ns))
            continue;
        add_to_plot(all, PLOT_TIME, model->nodes[innermost[share->row]].function, share->count);
        add_to_plot(all, PLOT_CPUS, frame->cpu, share->count);
    }
}

static void write_step(FILE *out, struct table *all, const struct snapshot *snapshot)
{
    fprintf(out, "\n[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d", snapshot->number, snapshot->time_ns,
            snapshot->elapsed_ns, snapshot->starts_afresh);
    EACH (struct series, series, all) {
        fputc(',', out);
        write_count(out, series->value);
        series->value = 0;
    }
    fputc(']', out);
}

static void write_steps(FILE *out, struct table *all, const struct model *model)
{
    const struct table *snapshots = &model->profile->timeline.snapshots;
    struct zone scratch = {0};
    uint32_t *innermost =
        allocate_in(&scratch, model->profile->tally.frames.count, sizeof *innermost);
    struct origin_reader reader = origins_read(model, &scratch);
    bool has_gains = origins_next(&reader);

    for (uint32_t i = 0; i < model->node_count; i++)
        innermost[model->nodes[i].frame] = i;
    for (uint32_t i = 0; i < snapshots->count; i++) {
        if (has_gains && reader.ledger.thread == i) {
            add_gains(all, &reader, innermost);
            has_gains = origins_next(&reader);
        }
        fputs(i ? "," : "", out);
        write_step(out, all, table_at(snapshots, i));
    }
    zone_release(&scratch);
}

void write_timeline(FILE *out, const struct model *model)
{
    struct profile *profile = model->profile;
    struct table all = KEYED_TABLE(&profile->tally.zone, struct series, value);

    add_top_functions(&all, model, PLOT_CALLS);
    add_top_functions(&all, model, PLOT_TIME);
    add_cpus(&all, model);
    fputs("{\"interval\":", out);
    write_json_string(out, describe_interval(&profile->timeline));
    fputs(",\"series\":[", out);
    EACH (const struct series, series, &all) {
        fprintf(out, "%s[%" PRIu64 ",", series == all.records ? "" : ",", series->plot);
        if (series->subject == EVERYTHING)
            fputs("null", out);
        else
            write_count(out, series->subject - (series->plot == PLOT_CPUS));
        fputc(']', out);
    }
    fputs("],\"steps\":[", out);
    write_steps(out, &all, model);
    fputs("]}", out);
}
