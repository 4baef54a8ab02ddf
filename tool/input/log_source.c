#include "log_source.h"

#include "flat_log.h"
#include "log_totals.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

enum { WRITER_PATIENCE_MS = 2000 };

struct epoch {
    uint64_t epoch;
    /* char: one string after another. They are those of its last snapshot in the interval, which
       repeat or update the earlier ones. */
    struct table warnings;
};

struct reading {
    struct profile *profile;
    struct log_reader reader;
    struct flat_log flat; /* one of these two is in use */
    struct log_totals totals;
    struct table epochs;
    struct log_snapshot previous;
    bool has_from, has_to;
};

static bool check_suits(const struct reading *reading, struct failure *failure)
{
    const struct profile *profile = reading->profile;
    const struct profile_request *request = &profile->request;

    if (request->needs & NEEDS_DIRECTORY)
        return fail(failure, "%s: this is a snapshot log; this needs a profile directory",
                    profile->path);
    if (request->needs & NEEDS_TIMES)
        return fail(failure,
                    "%s: a snapshot log has no time stamps or single calls; name the profile "
                    "directory, or choose snapshots with --from and --to",
                    profile->path);
    if (!is_flat_log(&reading->reader))
        return true;
    if ((request->needed_labels & (LABEL_REGION | LABEL_THREAD)) || request->selection)
        return fail(failure,
                    "%s: a snapshot log of version %u has no regions or ranks, and no threads",
                    profile->path, reading->reader.version);
    return !(request->needs & NEEDS_STACKS) ||
           fail(failure,
                "%s: a snapshot log of version %u has no stacks, arcs or addresses; this "
                "needs a profile directory, or a new log",
                profile->path, reading->reader.version);
}

static void learn_names(struct reading *reading)
{
    struct log_record record;
    bool is_flat = is_flat_log(&reading->reader);

    if (is_flat)
        reading->flat = flat_log_begin(reading->profile);
    else
        reading->totals = log_totals_begin(reading->profile);
    while (log_read(&reading->reader, &record))
        if (is_flat)
            flat_log_learn(&reading->flat, &record);
        else
            log_totals_learn(&reading->totals, &record);
    if (is_flat)
        flat_log_describe(&reading->flat);
    log_reader_rewind(&reading->reader);
}

static void keep_warnings(struct table *texts, const struct log_record *record)
{
    texts->count = 0;
    EACH (const uint32_t, offset, &record->parts[PART_WARNINGS]) {
        const char *text = log_string(record, *offset);
        if (texts->count > record->parts[PART_STRINGS].count)
            break; /* no writer lists a string twice */
        checked(table_append(texts, text, strnlen(text, sizeof(struct failure))));
        checked(table_append(texts, "", 1));
    }
}

/* Lists a snapshot of the interval, and returns the label of its gains. */
static uint32_t list_snapshot(struct reading *reading, const struct log_snapshot *now,
                              bool is_new_epoch)
{
    struct profile *profile = reading->profile;
    const struct log_snapshot *before = &reading->previous;
    struct snapshot snapshot = {.number = now->number, .time_ns = now->time_ns};

    if (before->number) {
        snapshot.elapsed_ns = now->time_ns - min_of(now->time_ns, before->time_ns);
        snapshot.starts_afresh = is_new_epoch;
    }
    add_record(&profile->timeline.snapshots, &snapshot);
    return keeps_label(profile, LABEL_SNAPSHOT) ? profile->timeline.snapshots.count : 0;
}

static void read_snapshot(struct reading *reading, const struct log_record *record)
{
    struct profile *profile = reading->profile;
    struct timeline *timeline = &profile->timeline;
    const struct log_snapshot *snapshot = log_snapshot_of(record);
    struct epoch *epoch = record_for(&reading->epochs, &snapshot->epoch);
    bool is_new_epoch = !epoch->warnings.zone;
    uint32_t label = NO_INDEX;

    if (is_new_epoch)
        epoch->warnings = LIST(reading->epochs.zone, char);
    if (snapshot->number > timeline->range.from) {
        label = list_snapshot(reading, snapshot, is_new_epoch);
        keep_warnings(&epoch->warnings, record);
    }
    if (is_flat_log(&reading->reader))
        flat_log_add(&reading->flat, record, label);
    else
        log_totals_add(&reading->totals, record, label);
    if (label != NO_INDEX && reading->previous.number)
        ((struct snapshot *)table_at(&timeline->snapshots, timeline->snapshots.count - 1))
            ->was_paused = reading->totals.was_paused;

    if (snapshot->number == timeline->range.from) {
        reading->has_from = true;
        timeline->from_ns = snapshot->time_ns;
    }
    reading->has_to = snapshot->number == timeline->range.to || timeline->range.to == LAST_SNAPSHOT;
    timeline->to_ns = snapshot->time_ns;
    profile->tally.summary.processes = snapshot->processes;
    profile->tally.summary.threads = snapshot->threads;
    reading->previous = *snapshot;
}

static bool check_ends(const struct reading *reading, struct failure *failure)
{
    const char *path = reading->profile->path;
    const struct log_reader *reader = &reading->reader;
    const struct snapshot_range *range = &reading->profile->timeline.range;
    uint64_t missing = reading->has_from ? range->to : range->from;

    if (reader->error)
        return fail(failure, "%s: cannot read: %s", path, error_text(reader->error));
    if (!reader->last_number)
        return fail(failure, "%s: the log has no whole snapshot%s", path,
                    reader->skipped_bytes ? "; it is cut off (truncated) or damaged" : "");
    if (reading->has_from && reading->has_to)
        return true;
    if (missing < reader->last_number)
        return fail(failure,
                    "%s: snapshot %" PRIu64
                    " is damaged; 'arctally report --by snapshot' lists the others",
                    path, missing);
    return fail(failure, "%s: no snapshot %" PRIu64 "; the last is %" PRIu64, path, missing,
                reader->last_number);
}

static void pass_on_warnings(const struct reading *reading)
{
    enum { MOST_WARNINGS = 1000 };
    struct profile *profile = reading->profile;
    struct failure skipped;

    EACH (const struct epoch, epoch, &reading->epochs)
        for (size_t at = 0;
             at < epoch->warnings.count && profile->warnings.count < MOST_WARNINGS;) {
            const char *text = table_at(&epoch->warnings, at);
            profile_warn(profile, "%s", text);
            at += strlen(text) + 1;
        }
    if (reading->reader.skipped_bytes) {
        describe_skipped(&reading->reader, &skipped);
        profile_warn(profile, "%s", skipped.message);
    }
}

bool read_log(struct profile *profile, int fd, struct failure *failure)
{
    struct snapshot_range *range = &profile->timeline.range;
    struct reading reading = {.profile = profile,
                              .epochs = KEYED_TABLE(profile_zone(profile), struct epoch, warnings),
                              .has_from = profile->request.range.from == 0};
    struct log_record record;

    /* The size is taken between two appends, so that one in progress does not seem torn. */
    lock_file(fd, LOCK_SH, WRITER_PATIENCE_MS);
    bool is_log = log_reader_start(&reading.reader, fd, failure);
    lock_file(fd, LOCK_UN, 0);
    if (!is_log)
        return blame(failure, profile->path);
    if (!check_suits(&reading, failure))
        return false;

    *range = profile->request.range;
    range->to = range->to ? range->to : LAST_SNAPSHOT;
    learn_names(&reading);
    while (log_read(&reading.reader, &record))
        if (log_snapshot_of(&record) && log_snapshot_of(&record)->number <= range->to)
            read_snapshot(&reading, &record);
        else if (log_snapshot_of(&record) && !is_flat_log(&reading.reader))
            log_totals_add(&reading.totals, &record, NO_INDEX);
    if (!check_ends(&reading, failure))
        return false;
    range->to = reading.previous.number;
    pass_on_warnings(&reading);
    if (!is_flat_log(&reading.reader))
        log_totals_finish(&reading.totals);
    /* An interval's start can part a call from its callee's entry, as a reset can. */
    profile->tally.summary.losses[LOSS_SWITCHES] += range->from > 0;

    /* A flat log has a name only for what it lists, which may have time and no calls. */
    if (call_graph_build(&profile->graph, &profile->tally) && is_flat_log(&reading.reader))
        call_graph_add_uncalled(&profile->graph);
    return !profile->tally.zone.exhausted ||
           fail(failure, "%s: %s", profile->path, error_text(ENOMEM));
}
