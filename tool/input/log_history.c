#include "log_history.h"

#include "lib/base/system.h"

enum peak_kind { PEAK_EPOCH, PEAK_CALLS, PEAK_TIME };

/* The most that a figure has been in an epoch. A running program is not read in one instant, so a
   count can seem to fall a little; gains are measured from here, and so are never negative. */
struct peak {
    uint64_t kind, epoch, counter, cpu;
    struct figures figures;
};

bool log_history_start(struct log_history *history, struct zone *zone, int fd,
                       struct failure *failure)
{
    *history = (struct log_history){
        .functions = KEYED_TABLE(zone, struct logged_function, name),
        .peaks = KEYED_TABLE(zone, struct peak, figures),
        .gains = LIST(zone, struct log_gain),
    };
    return log_reader_start(&history->reader, zone, fd, failure);
}

void log_history_rewind(struct log_history *history)
{
    log_reader_rewind(&history->reader);
    history->step = (struct log_step){0};
    EACH (struct peak, peak, &history->peaks)
        peak->figures = (struct figures){0};
}

/* Names share a string table, which is copied whole. */
static void add_names(struct log_history *history)
{
    const struct table *parts = history->record.parts;
    const char *strings = NULL;

    EACH (const struct log_function, entry, &parts[PART_FUNCTIONS]) {
        struct logged_function *function = table_intern(&history->functions, &entry->key);
        if (!function || function->name)
            continue;
        if (!strings)
            strings = zone_copy_string(history->functions.zone, parts[PART_STRINGS].records,
                                       parts[PART_STRINGS].count);
        if (strings)
            *function = (struct logged_function){
                entry->key,  strings + entry->name, strings + entry->module, strings + entry->file,
                entry->line, entry->flags};
    }
}

static uint64_t rise(uint64_t *peak, uint64_t value)
{
    uint64_t gain = value - min_of(value, *peak);
    *peak += gain;
    return gain;
}

static struct span rise_of_span(struct span *peak, struct span now)
{
    return (struct span){rise(&peak->nanoseconds, now.nanoseconds),
                         rise(&peak->samples, now.samples)};
}

static void add_gain(struct log_history *history, uint64_t key, struct peak now)
{
    now.epoch = history->step.snapshot.epoch;
    const struct logged_function *function = table_intern(&history->functions, &key);
    struct peak *peak = table_intern(&history->peaks, &now);
    if (!function || !peak)
        return;

    struct log_gain gain = {
        table_index(&history->functions, function),
        now.cpu,
        {.calls = rise(&peak->figures.calls, now.figures.calls),
         .has_calls = now.kind == PEAK_CALLS,
         .self = rise_of_span(&peak->figures.self, now.figures.self),
         .total = rise_of_span(&peak->figures.total, now.figures.total)},
    };
    table_append(&history->gains, &gain, 1);
}

static void take_step(struct log_history *history, const struct log_snapshot *snapshot)
{
    const struct log_snapshot before = history->step.snapshot;
    const struct table *parts = history->record.parts;
    struct peak *epoch =
        table_intern(&history->peaks, &(struct peak){.kind = PEAK_EPOCH, .epoch = snapshot->epoch});

    history->step = (struct log_step){.snapshot = *snapshot};
    if (before.number)
        history->step.elapsed_ns = snapshot->time_ns - min_of(snapshot->time_ns, before.time_ns);
    if (epoch && rise(&epoch->figures.calls, 1))
        history->step.starts_afresh = before.number != 0;

    history->gains.count = 0;
    EACH (const struct log_calls, entry, &parts[PART_CALLS])
        add_gain(history, entry->function,
                 (struct peak){
                     .kind = PEAK_CALLS, .counter = entry->counter, .figures.calls = entry->calls});
    EACH (const struct log_time, entry, &parts[PART_TIMES])
        add_gain(history, entry->function,
                 (struct peak){.kind = PEAK_TIME,
                               .counter = entry->counter,
                               .cpu = entry->cpu,
                               .figures.self = {entry->self_ns, entry->self_samples},
                               .figures.total = {entry->total_ns, entry->total_samples}});
}

bool log_history_next(struct log_history *history)
{
    while (log_read(&history->reader, &history->record)) {
        const struct log_snapshot *snapshot = log_snapshot_of(&history->record);
        add_names(history);
        if (snapshot)
            take_step(history, snapshot);
        if (history->functions.zone->exhausted)
            history->reader.error = -ENOMEM;
        else if (snapshot)
            return true;
    }
    return false;
}
