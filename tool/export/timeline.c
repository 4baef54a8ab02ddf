/* html/timeline.js reads the rows that are written here. */
#include "timeline.h"

#include "tool/input/log_view.h"
#include "tool/model/groups.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"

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
    return plot == PLOT_CALLS ? figures->calls : figures->self.nanoseconds;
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

static void write_step(FILE *out, struct table *all, const struct log_history *history)
{
    const struct log_step *step = &history->step;

    EACH (const struct log_gain, gain, &history->gains)
        for (enum plot plot = 0; plot < PLOTS; plot++) {
            uint64_t value = value_in(&gain->figures, plot);
            add_to_series(all, plot, EVERYTHING, value);
            add_to_series(all, plot, plot == PLOT_CPUS ? gain->cpu : gain_function(gain), value);
        }
    fprintf(out, "\n[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d", step->snapshot.number,
            step->snapshot.time_ns, step->elapsed_ns, step->starts_afresh);
    EACH (struct series, series, all) {
        fputc(',', out);
        write_count(out, series->value);
        series->value = 0;
    }
    fputc(']', out);
}

void write_timeline(FILE *out, const struct model *model)
{
    struct profile *profile = model->profile;
    struct table all = KEYED_TABLE(&profile->tally.zone, struct series, value);
    const char *separator = "";

    add_top_functions(&all, model, PLOT_CALLS);
    add_top_functions(&all, model, PLOT_TIME);
    add_cpus(&all, model);
    fputs("{\"interval\":", out);
    write_json_string(out, describe_interval(profile->log));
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
    for (log_view_rewind(profile); log_view_next(profile); separator = ",") {
        fputs(separator, out);
        write_step(out, &all, &profile->log->history);
    }
    fputs("]}", out);
}
