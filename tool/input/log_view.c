#include "log_view.h"

#include "lib/base/hash.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/options.h"
#include "tool/util/progress.h"
#include "tool/view/json_fields.h"
#include "tool/view/text_table.h"

#include <inttypes.h>
#include <sys/file.h>

enum { WRITER_PATIENCE_MS = 2000 };

/* The warnings of the last snapshot in an epoch, which repeat or update the earlier ones. */
struct epoch_warnings {
    uint64_t epoch;
    struct table texts; /* char: one string after another */
};

enum { OPTION_FROM = 0x200, OPTION_TO };

static error_t parse_interval(int key, char *value, struct argp_state *state)
{
    struct log_interval *interval = state->input;

    if (key == ARGP_KEY_INIT)
        *interval = (struct log_interval){0, LAST_SNAPSHOT};
    else if (key == OPTION_FROM)
        interval->from = parse_count(state, "--from", value);
    else if (key == OPTION_TO)
        interval->to = parse_count(state, "--to", value);
    else if (key == ARGP_KEY_END && interval->to == 0)
        argp_error(state, "--to takes a snapshot's number, and those start at 1");
    else if (key == ARGP_KEY_END && interval->from > interval->to)
        argp_error(state, "--from names a later snapshot than --to");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp interval_parser = {
    .options =
        (const struct argp_option[]){
            {"from", OPTION_FROM, "N", 0, "In a log, only what came after snapshot N", 0},
            {"to", OPTION_TO, "M", 0, "In a log, only what came up to snapshot M", 0},
            {0},
        },
    .parser = parse_interval,
};

void log_view_open(struct profile *profile, int fd)
{
    struct log_view *view = allocate(1, sizeof *view);
    struct failure failure;

    /* The size is taken between two appends, so that one in progress does not seem torn. */
    lock_file(fd, LOCK_SH, WRITER_PATIENCE_MS);
    if (!log_history_start(&view->history, &profile->tally.zone, fd, &failure))
        die("%s: %s", profile->path, failure.message);
    lock_file(fd, LOCK_UN, 0);
    view->interval.to = LAST_SNAPSHOT;
    profile->log = view;
}

void log_view_narrow(struct profile *profile, struct log_interval interval)
{
    if (profile->log)
        profile->log->interval = interval;
    else if (interval.from || interval.to != LAST_SNAPSHOT)
        die("%s: --from and --to need a log, which 'arctally snap' writes; this is a profile "
            "directory",
            profile->path);
}

void log_view_rewind(const struct profile *profile)
{
    log_history_rewind(&profile->log->history);
}

static bool next_snapshot(const struct profile *profile)
{
    struct log_history *history = &profile->log->history;

    if (log_history_next(history))
        return true;
    if (history->reader.error)
        die("%s: cannot read: %s", profile->path, error_text(history->reader.error));
    return false;
}

static bool is_in_interval(const struct log_view *view)
{
    uint64_t number = view->history.step.snapshot.number;
    return number > view->interval.from && number <= view->interval.to;
}

bool log_view_next(const struct profile *profile)
{
    while (next_snapshot(profile))
        if (is_in_interval(profile->log))
            return true;
    return false;
}

static void note_warnings(struct table *epochs, const struct log_history *history)
{
    struct epoch_warnings *kept = checked(table_intern(epochs, &history->step.snapshot.epoch));

    if (!kept->texts.zone)
        kept->texts = LIST(epochs->zone, char);
    kept->texts.count = 0;
    EACH (const uint32_t, offset, &history->record.parts[PART_WARNINGS]) {
        const char *text = log_string(&history->record, *offset);
        size_t length = strnlen(text, sizeof(struct failure));
        if (kept->texts.count > history->record.parts[PART_STRINGS].count)
            break; /* no writer lists a string twice */
        checked(table_append(&kept->texts, text, length));
        checked(table_append(&kept->texts, "", 1));
    }
}

static void pass_on_warnings(struct profile *profile, const struct table *epochs)
{
    struct table seen = {
        .zone = epochs->zone, .record_size = sizeof(uint64_t), .key_size = sizeof(uint64_t)};

    EACH (const struct epoch_warnings, kept, epochs)
        for (size_t at = 0; at < kept->texts.count;) {
            const char *text = table_at(&kept->texts, at);
            uint64_t hash = hash_string(text);
            if (!table_find(&seen, &hash))
                profile_warn(profile, text);
            checked(table_intern(&seen, &hash));
            at += strlen(text) + 1;
        }
}

static void add_gains(struct table *sums, const struct log_history *history)
{
    while (sums->count < history->functions.count)
        checked(table_append(sums, &(struct figures){0}, 1));
    EACH (const struct log_gain, gain, &history->gains)
        add_figures(table_at(sums, gain->function), &gain->figures);
}

static noreturn void refuse_number(const struct profile *profile, uint64_t number)
{
    uint64_t last = profile->log->history.reader.last_number;

    if (number < last)
        die("%s: snapshot %" PRIu64 " is damaged; 'arctally report --by snapshot' lists the others",
            profile->path, number);
    die("%s: no snapshot %" PRIu64 "; the last is %" PRIu64, profile->path, number, last);
}

/* Returns each function's figures over the interval, and finds the interval's ends. */
static struct table add_up(struct profile *profile)
{
    struct log_view *view = profile->log;
    struct log_interval *interval = &view->interval;
    const struct log_snapshot *snapshot = &view->history.step.snapshot;
    struct table sums = LIST(&profile->tally.zone, struct figures);
    struct table epochs = KEYED_TABLE(sums.zone, struct epoch_warnings, texts);
    bool has_from = interval->from == 0, has_to = false;

    for (log_view_rewind(profile); next_snapshot(profile);) {
        if (snapshot->number == interval->from) {
            has_from = true;
            view->from_ns = snapshot->time_ns;
        }
        if (snapshot->number == interval->to || interval->to == LAST_SNAPSHOT) {
            has_to = true;
            view->to_ns = snapshot->time_ns;
            profile->tally.summary.processes = snapshot->processes;
            profile->tally.summary.threads = snapshot->threads;
        }
        if (is_in_interval(view)) {
            add_gains(&sums, &view->history);
            note_warnings(&epochs, &view->history);
        }
    }
    if (!snapshot->number)
        die("%s: the log has no whole snapshot%s", profile->path,
            view->history.reader.skipped_bytes ? "; it is cut off (truncated) or damaged" : "");
    if (!has_from || !has_to)
        refuse_number(profile, has_from ? interval->to : interval->from);
    interval->to = min_of(interval->to, snapshot->number);
    pass_on_warnings(profile, &epochs);
    return sums;
}

static struct function function_of(const struct logged_function *logged)
{
    bool is_instrumented = logged->flags & LOG_INSTRUMENTED;

    if (!logged->name)
        return (struct function){.name = format_string("<unnamed %016" PRIx64 ">", logged->key),
                                 .module = "",
                                 .file = ""};
    return (struct function){.name = logged->name,
                             .module = logged->module,
                             .file = logged->file,
                             .line = logged->line,
                             .is_instrumented = is_instrumented,
                             .figures.has_calls = is_instrumented};
}

struct model *log_model(struct profile *profile)
{
    const struct log_history *history = &profile->log->history;
    struct model *model = allocate(1, sizeof *model);
    struct failure warning;

    progress_step("reading the log");
    struct table sums = add_up(profile);
    if (history->reader.skipped_bytes) {
        describe_skipped(&history->reader, &warning);
        profile_warn(profile, format_string("%s", warning.message));
    }

    model->profile = profile;
    model->arcs = KEYED_TABLE(&profile->tally.zone, struct arc, figures);
    model->functions = allocate(OUTSIDE + 1 + history->functions.count, sizeof *model->functions);
    model->functions[model->function_count++] =
        (struct function){"<outside>", "", "", .kind = KIND_OUTSIDE, .figures.has_calls = true};
    EACH (const struct logged_function, logged, &history->functions) {
        struct function *function = &model->functions[model->function_count++];
        uint32_t index = table_index(&history->functions, logged);
        *function = function_of(logged);
        if (index < sums.count)
            add_figures(&function->figures, table_at(&sums, index));
        model->calls += function->figures.calls;
        add_span(&model->cpu, function->figures.self);
        if (logged->flags & LOG_UNSAMPLED)
            model->unsampled_ns += function->figures.self.nanoseconds;
    }
    return model;
}

const char *format_log_time(uint64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
    struct tm fields;
    char text[32];

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &fields));
    return format_string("%s.%03" PRIu64 "Z", text, time_ns % NS_PER_SECOND / 1000000);
}

static uint64_t length_of(const struct log_view *view)
{
    return view->to_ns - min_of(view->to_ns, view->from_ns);
}

const char *describe_interval(const struct log_view *view)
{
    const char *end = format_log_time(view->to_ns);

    if (!view->interval.from)
        return format_string("Up to snapshot %" PRIu64 ", at %s", view->interval.to, end);
    return format_string("From snapshot %" PRIu64 " to %" PRIu64 ": %.3f s, up to %s",
                         view->interval.from, view->interval.to, in_seconds(length_of(view)), end);
}

void write_json_interval(FILE *out, const struct log_view *view)
{
    write_json_count(out, "from", view->interval.from);
    write_json_count(out, "to", view->interval.to);
    if (view->interval.from)
        write_json_seconds(out, "elapsed_seconds", length_of(view));
}

void write_json_step(FILE *out, const struct log_step *step)
{
    write_json_count(out, "snapshot", step->snapshot.number);
    write_json_text(out, "time", format_log_time(step->snapshot.time_ns));
    write_json_seconds(out, "elapsed_seconds", step->elapsed_ns);
    fprintf(out, ", \"afresh\": %s", step->starts_afresh ? "true" : "false");
}
