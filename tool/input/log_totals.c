#include "log_totals.h"

#include "lib/base/hash.h"
#include "lib/profile/total.h"
#include "log_counters.h"
#include "threads.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct counter {
    uint64_t key;
    uint64_t peak_count, peak_samples;
    uint64_t snapshot, count, samples; /* the sum of its shares in the latest snapshot with any */
};

/* The target that the latest snapshot gives a call to an import. */
struct binding {
    uint64_t site, target;
};

struct log_totals log_totals_begin(struct profile *profile)
{
    struct zone *zone = profile_zone(profile);
    return (struct log_totals){profile, KEYED_TABLE(zone, struct counter, peak_count),
                               KEYED_TABLE(zone, struct binding, target), log_levels_in(zone),
                               .epoch = 0};
}

void log_totals_learn(struct log_totals *log, const struct log_record *record)
{
    struct tally *tally = &log->profile->tally;
    struct bytes file = log_bytes(record, PART_DESCRIPTION);
    struct failure failure;

    if (record->parts[PART_SOURCE].count &&
        !source_cache_parse(log->profile->sources, log_bytes(record, PART_SOURCE), &failure))
        profile_warn(log->profile, "the lines at offset %" PRIu64 " are left out: %s",
                     record->offset, failure.message);
    if (!file.size)
        return;
    file.data = memcpy(allocate_in(&tally->zone, file.size, 1), file.data, file.size);
    struct description *description = allocate_in(&tally->zone, 1, sizeof *description);
    if (!description_parse(&tally->zone, description, file, &failure)) {
        profile_warn(log->profile, "the module at offset %" PRIu64 " is left out: %s",
                     record->offset, failure.message);
        return;
    }
    struct tally_module *module =
        tally_module(tally, tally_add_module(tally, &description->info->id, "", 0));
    if (module && !module->description)
        module->description = description;
}

static struct counter *add_to_counter(struct log_totals *log, uint64_t key, uint64_t snapshot,
                                      const struct share *share)
{
    struct counter *counter = record_for(&log->counters, &key);

    if (counter->snapshot != snapshot)
        counter->count = counter->samples = 0;
    counter->snapshot = snapshot;
    counter->count += share->count;
    counter->samples += share->samples;
    return counter;
}

/* Takes what the counter has gained and nobody has had yet, up to `most`. */
static struct share take_gain(struct counter *counter, struct share most)
{
    uint64_t count = excess_over(counter->count, counter->peak_count);
    uint64_t samples = excess_over(counter->samples, counter->peak_samples);

    counter->peak_count += most.count = min_of(count, most.count);
    counter->peak_samples += most.samples = min_of(samples, most.samples);
    return most;
}

static void note_bindings(struct log_totals *log, const struct transfer *transfer)
{
    EACH (const struct total_arc, arc, &transfer->from->arcs)
        if (is_import_site(transfer->from, arc->site)) {
            uint64_t site = transfer_place(transfer, arc->site);
            ((struct binding *)record_for(&log->bindings, &site))->target =
                transfer_place(transfer, arc->target);
        }
}

struct snapshot_reader {
    struct log_totals *log;
    struct transfer transfer;
    struct counter_keys keys;
    uint64_t number;
    uint32_t label;
};

static uint32_t receiving_thread(const struct snapshot_reader *snapshot, uint32_t index)
{
    const struct transfer *transfer = &snapshot->transfer;
    struct total_thread *origin = table_at(&transfer->from->threads, index);

    origin->snapshot = snapshot->label;
    uint32_t thread = transfer_thread(transfer, index);
    struct total_thread *kept =
        thread == NO_INDEX ? NULL : table_at(&transfer->to->threads, thread);
    if (kept && kept->arena) /* it may have taken another name since */
        memcpy(kept->name, origin->name, sizeof kept->name);
    return thread;
}

static void note_level(const struct snapshot_reader *snapshot, uint32_t thread,
                       const struct share *share)
{
    const struct transfer *transfer = &snapshot->transfer;
    struct total_frame frame = *tally_frame(transfer->to, transfer->frames[share->row]);

    frame.thread = snapshot->label == NO_INDEX ? NO_INDEX : receiving_thread(snapshot, thread);
    frame.nanoseconds = share->count;
    frame.samples = share->samples;
    if (snapshot->number <= snapshot->log->profile->timeline.range.to)
        log_levels_note(&snapshot->log->levels, counter_key(&snapshot->keys, thread, share), frame);
}

/* A thread's own sums are no measure of what is new, since compaction moves them into those of
   several threads. So a counter's gain is found over all threads, and then handed out: to single
   threads as far as theirs have risen, then likewise to sums of several, and the rest to anyone. */
enum pass { ADD_UP, TO_SINGLE_THREADS, TO_SUMS, TO_ANYONE };

static void read_thread(const struct snapshot_reader *snapshot, const struct ledger_reader *reader,
                        enum pass pass)
{
    const struct tally *running = snapshot->transfer.from;
    const struct total_thread *origin = table_at(&running->threads, reader->thread);
    bool is_read = snapshot->label != NO_INDEX;
    uint32_t thread =
        pass != ADD_UP && is_read ? receiving_thread(snapshot, reader->thread) : NO_INDEX;
    struct log_totals *log = snapshot->log;

    if (pass == (is_several_threads(origin) ? TO_SINGLE_THREADS : TO_SUMS))
        return;
    EACH (const struct share, share, &reader->shares) {
        /* A reset starts the counters anew, though it changes no level. */
        uint64_t key = hash_word(counter_key(&snapshot->keys, reader->thread, share), log->epoch);
        struct share gain = {share->row, share->kind, UINT64_MAX, UINT64_MAX};
        if (share->kind == ROW_FRAME && is_level(tally_frame(running, share->row)->use)) {
            if (pass == ADD_UP)
                note_level(snapshot, reader->thread, share);
            continue;
        }
        if (pass == ADD_UP) {
            add_to_counter(log, key, snapshot->number, share);
            continue;
        }
        if (pass != TO_ANYONE)
            gain = take_gain(add_to_counter(log,
                                            hash_word(hash_word(key, origin->arena), origin->lane),
                                            snapshot->number, share),
                             gain);
        gain = take_gain(table_find(&log->counters, &key), gain);
        if (gain.count || gain.samples)
            transfer_share(&snapshot->transfer, thread, gain);
    }
}

static bool needs_threads(const struct profile *profile)
{
    const struct selection *selection = profile->request.selection;
    return keeps_label(profile, LABEL_THREAD) || (selection && selection->threads.count);
}

static void add_gains(struct log_totals *log, struct tally *running,
                      const struct log_snapshot *snapshot, uint32_t label)
{
    struct tally *tally = &log->profile->tally;
    struct zone *scratch = &running->zone;
    struct transfer transfer = transfer_begin(tally, running, scratch);

    for (uint32_t number = 1; number <= running->modules.count; number++)
        tally_module(running, number)->description =
            tally_description(tally, make_place(transfer.modules[number], 0));
    note_bindings(log, &transfer);
    /* An epoch's first snapshot has every level anew. */
    if (log->epoch != snapshot->epoch && snapshot->number <= log->profile->timeline.range.to)
        log_levels_expect_all(&log->levels);
    const uint64_t *losses = running->summary.losses;
    log->was_paused = log->paused || losses[LOSS_PAUSED] ||
                      (log->epoch == snapshot->epoch && losses[LOSS_ORDERS] > log->orders);
    log->orders = losses[LOSS_ORDERS];
    log->paused = losses[LOSS_PAUSED];
    log->epoch = snapshot->epoch;
    struct snapshot_reader reading = {log, transfer, counter_keys_of(running, scratch),
                                      snapshot->number, label};
    for (enum pass pass = ADD_UP; pass <= TO_ANYONE && !scratch->exhausted;
         pass = needs_threads(log->profile) || pass ? pass + 1 : TO_ANYONE)
        for (struct ledger_reader reader = ledger_read(&running->ledger, scratch);
             ledger_next(&reader);)
            read_thread(&reading, &reader, pass);
    log_levels_settle(&log->levels);
    if (label != NO_INDEX)
        tally->summary = running->summary;
    tally->zone.exhausted |= scratch->exhausted;
}

void log_totals_add(struct log_totals *log, const struct log_record *record, uint32_t label)
{
    const struct log_snapshot *snapshot = log_snapshot_of(record);
    struct table_view absorbed;
    struct failure failure;
    struct tally running;

    tally_init(&running);
    running.keeps_counts_by_thread = true;
    running.thread_limit = needs_threads(log->profile) ? SIZE_MAX : 0;
    if (total_parse(&running, log_bytes(record, PART_TOTAL), &absorbed, &failure))
        add_gains(log, &running, snapshot, label);
    else
        profile_warn(log->profile, "the figures of snapshot %" PRIu64 " are left out: %s",
                     snapshot->number, failure.message);
    tally_release(&running);
}

/* Without its description, a module's entries could not be told from the arcs that led to them. */
static void drop_undescribed_entries(struct profile *profile)
{
    EACH (struct total_entry, entry, &profile->tally.entries) {
        const struct tally_module *module =
            tally_module(&profile->tally, place_module(entry->function));
        if (!module || module->description)
            continue;
        entry->count = 0;
        profile_warn(profile,
                     "%s: its names are lost, and so are the calls into it from plain code",
                     module->path);
    }
}

/* Each snapshot has brought all its frames, also those of the threads and regions that were not
 * chosen. */
static void blank_idle_frames(struct tally *tally)
{
    struct total_frame *frames = tally->frames.records;
    bool *has_time = allocate(tally->frames.count, sizeof *has_time);

    for (size_t i = tally->frames.count; i-- > 0;)
        if (!has_time[i] && !frames[i].nanoseconds && !frames[i].samples)
            frames[i].place = PLACE_UNSAMPLED;
        else if (frames[i].parent != NO_INDEX)
            has_time[frames[i].parent] = true;
    free(has_time);
}

void log_totals_finish(struct log_totals *log)
{
    struct tally *tally = &log->profile->tally;

    EACH (struct total_arc, arc, &tally->arcs) {
        const struct binding *binding = table_find(&log->bindings, &arc->site);
        if (binding)
            arc->target = binding->target;
    }
    log_levels_add_rises(&log->levels, tally);
    drop_undescribed_entries(log->profile);
    if (log->profile->request.selection)
        blank_idle_frames(tally);
    tally_balance_time(tally);
}
