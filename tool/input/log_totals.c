#include "log_totals.h"

#include "lib/profile/total.h"
#include "log_counters.h"
#include "tool/util/memory.h"
#include "transfer.h"

#include <inttypes.h>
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
                               KEYED_TABLE(zone, struct binding, target)};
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

static struct share gain_of(struct log_totals *log, uint64_t key, uint64_t snapshot,
                            struct share share)
{
    struct counter *counter = checked(table_intern(&log->counters, &key));

    if (counter->snapshot != snapshot)
        counter->count = counter->samples = 0;
    counter->snapshot = snapshot;
    counter->count += share.count;
    counter->samples += share.samples;
    share.count = rise_above(&counter->peak_count, counter->count);
    share.samples = rise_above(&counter->peak_samples, counter->samples);
    return share;
}

static void note_bindings(struct log_totals *log, const struct transfer *transfer)
{
    EACH (const struct total_arc, arc, &transfer->from->arcs)
        if (is_import_site(transfer->from, arc->site)) {
            uint64_t site = transfer_place(transfer, arc->site);
            ((struct binding *)checked(table_intern(&log->bindings, &site)))->target =
                transfer_place(transfer, arc->target);
        }
}

static uint32_t receiving_thread(const struct log_totals *log, const struct transfer *transfer,
                                 uint32_t thread, uint32_t snapshot_thread)
{
    const struct profile_request *request = &log->profile->request;
    const struct total_thread *origin = table_at(&transfer->from->threads, thread);

    if (request->selection &&
        !is_selected_thread(origin, tally_region(transfer->from, origin), request->selection))
        return NO_INDEX;
    if (snapshot_thread != NO_INDEX && request->breakdown == KEEP_ALL) {
        struct total_thread part = {.lane = log->profile->timeline.snapshots.count,
                                    .rank = origin->rank,
                                    .flags = THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES};
        return tally_add_thread(transfer->to, part, "", tally_region(transfer->from, origin));
    }
    return snapshot_thread == NO_INDEX || request->breakdown == KEEP_SNAPSHOTS
               ? snapshot_thread
               : transfer_thread(transfer, thread);
}

static void add_gains(struct log_totals *log, struct tally *running,
                      const struct log_snapshot *snapshot, uint32_t snapshot_thread)
{
    struct tally *tally = &log->profile->tally;
    struct zone *scratch = &running->zone;
    struct transfer transfer = transfer_begin(tally, running, scratch);

    for (uint32_t number = 1; number <= running->modules.count; number++)
        tally_module(running, number)->description =
            tally_description(tally, make_place(transfer.modules[number], 0));
    note_bindings(log, &transfer);
    struct counter_keys keys = counter_keys_of(running, snapshot->epoch, scratch);
    for (struct ledger_reader reader = ledger_read(&running->ledger, scratch);
         ledger_next(&reader);) {
        uint32_t thread = receiving_thread(log, &transfer, reader.thread, snapshot_thread);
        EACH (const struct share, share, &reader.shares) {
            struct share gain =
                gain_of(log, counter_key(&keys, reader.thread, share), snapshot->number, *share);
            if (gain.count || gain.samples)
                transfer_share(&transfer, thread, gain);
        }
    }
    tally->summary = running->summary;
    tally->zone.exhausted |= scratch->exhausted;
}

void log_totals_add(struct log_totals *log, const struct log_record *record, uint32_t thread)
{
    const struct log_snapshot *snapshot = log_snapshot_of(record);
    struct table_view absorbed;
    struct failure failure;
    struct tally running;

    tally_init(&running);
    running.keeps_counts_by_thread = true;
    if (total_parse(&running, log_bytes(record, PART_TOTAL), &absorbed, &failure))
        add_gains(log, &running, snapshot, thread);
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

void log_totals_finish(struct log_totals *log)
{
    struct tally *tally = &log->profile->tally;

    EACH (struct total_arc, arc, &tally->arcs) {
        const struct binding *binding = table_find(&log->bindings, &arc->site);
        if (binding)
            arc->target = binding->target;
    }
    drop_undescribed_entries(log->profile);
    tally_balance_time(tally);
}
