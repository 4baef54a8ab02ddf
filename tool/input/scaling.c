#include "scaling.h"

#include "lib/base/hash.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

struct scale {
    uint64_t times, over;
};

static uint64_t scaled_by(struct scale scale, uint64_t count)
{
    return (uint64_t)((__extension__(unsigned __int128) count * scale.times + scale.over / 2) /
                      scale.over);
}

static void copy_share(struct tally *to, const struct tally *from, uint32_t thread,
                       struct share share)
{
    if (share.kind != ROW_FRAME) {
        tally_add_count(to, share.kind, thread, keys_of(from, &share), share.count);
    } else {
        struct total_frame *frame = tally_frame(to, share.row);
        frame->nanoseconds += share.count;
        frame->samples += share.samples;
        ledger_add(&to->ledger, thread, share);
    }
}

/* It borrows the modules, threads and strings, so its cost follows the number of shares. Frames
   keep their rows, since they name their parents by those. */
struct profile *profile_of_shares(struct profile *whole, const struct ledger *shares)
{
    struct profile *part = allocate(1, sizeof *part);
    struct tally *tally = &part->tally;
    struct zone *zone = &tally->zone, scratch = {0};

    *part = *whole;
    *zone = (struct zone){0};
    part->warnings = LIST(zone, const char *);
    copy_warnings(part, whole);
    tally_clear_rows(tally);
    tally->frames = LIST(zone, struct total_frame);
    for (uint32_t row = 0; row < shares->row_limits[ROW_FRAME]; row++) {
        struct total_frame *frame = add_record(&tally->frames, tally_frame(&whole->tally, row));
        frame->nanoseconds = frame->samples = 0;
    }
    for (struct ledger_reader reader = ledger_read(shares, &scratch); ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares)
            copy_share(tally, &whole->tally, reader.thread, *share);
    if (scratch.exhausted || shares->bytes.zone->exhausted ||
        !call_graph_build(&part->graph, tally))
        checked(NULL);
    zone_release(&scratch);
    return part;
}

void copy_warnings(struct profile *to, const struct profile *from)
{
    EACH (const char *const, warning, &from->warnings)
        profile_warn(to, "%s", *warning);
}

void close_derived(struct profile *derived)
{
    tally_release(&derived->tally);
    free(derived);
}

static const char *path_of_thread(const struct tally *tally, uint32_t thread)
{
    return tally_region(tally, table_at(&tally->threads, thread));
}

static struct region_entry *entry_for(struct table *regions, uint64_t path_hash)
{
    struct region_entry *region = record_for(regions, &path_hash);

    if (!region->counts.bytes.zone)
        region->counts = ledger_in(regions->zone);
    return region;
}

struct table list_iterations(const struct profile *profile, struct zone *zone)
{
    const struct tally *tally = &profile->tally;
    struct table list = KEYED_TABLE(zone, struct region_entry, iterations);
    struct zone scratch = {0};

    for (struct ledger_reader reader = ledger_read(&tally->ledger, &scratch);
         tally->measures.count && ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares) {
            if (share->kind != ROW_MEASURE || *keys_of(tally, share) != MEASURE_ITERATIONS)
                continue;
            const char *path = path_of_thread(tally, reader.thread);
            entry_for(&list, hash_string(path))->iterations += share->count;
            entry_for(&list, hash_string(""));
            for (size_t end = strlen(path); end; end = outer_region_length(path, end))
                entry_for(&list, hash_bytes(0, path, end));
        }
    zone_release(&scratch);
    return list;
}

struct table list_region_counts(const struct profile *profile, struct zone *zone)
{
    struct table list = list_iterations(profile, zone);
    struct zone scratch = {0};

    EACH (const struct total_thread, thread, &profile->tally.threads)
        entry_for(&list, hash_string(tally_region(&profile->tally, thread)));
    for (struct ledger_reader reader = ledger_read(&profile->tally.ledger, &scratch);
         ledger_next(&reader);) {
        const char *path = path_of_thread(&profile->tally, reader.thread);
        for (size_t end = strlen(path); end; end = outer_region_length(path, end)) {
            struct ledger *counts = &entry_for(&list, hash_bytes(0, path, end))->counts;
            EACH (const struct share, share, &reader.shares)
                if (share->kind != ROW_FRAME ||
                    tally_frame(&profile->tally, share->row)->use >= FRAME_OF_LIBRARY_WORK)
                    ledger_add(counts, reader.thread, *share);
        }
    }
    zone_release(&scratch);
    return list;
}

const struct region_entry *iterations_around(const struct table *regions, const char *path)
{
    size_t end = strlen(path);
    do {
        const struct region_entry *region =
            table_find(regions, &(uint64_t){hash_bytes(0, path, end)});
        if (region && region->iterations)
            return region;
    } while ((end = outer_region_length(path, end)));
    return NULL;
}

/* A scaled time still rests on its samples. */
static struct profile *scale_regions(struct profile *whole,
                                     struct scale (*scale_of)(const char *path, const void *data),
                                     const void *data)
{
    struct zone scratch = {0};
    struct ledger shares = ledger_in(&scratch);

    for (struct ledger_reader reader = ledger_read(&whole->tally.ledger, &scratch);
         ledger_next(&reader);) {
        struct scale scale = scale_of(path_of_thread(&whole->tally, reader.thread), data);
        EACH (struct share, share, &reader.shares) {
            const struct total_frame *frame = frame_of_share(&whole->tally, share);
            if (!frame || frame->use != FRAME_OF_PEAK_BYTES)
                share->count = scaled_by(scale, share->count);
            if (frame && frame->use == FRAME_OF_SYSCALL)
                share->samples = scaled_by(scale, share->samples);
            if (scale.times)
                ledger_add(&shares, reader.thread, *share);
        }
    }
    struct profile *scaled = profile_of_shares(whole, &shares);
    zone_release(&scratch);
    return scaled;
}

static struct scale keep_listed(const char *path, const void *regions)
{
    for (size_t end = strlen(path); end; end = outer_region_length(path, end))
        if (table_find(regions, &(uint64_t){hash_bytes(0, path, end)}))
            return (struct scale){1, 1};
    return (struct scale){0, 1};
}

struct profile *profile_of_regions(struct profile *whole, const struct table *regions)
{
    return scale_regions(whole, keep_listed, regions);
}

struct match {
    const struct table *own, *other;
    bool is_scaled;
};

/* What runs around a benchmark is repeated by the clock, and a benchmark that only one side has
   would pass for growth. */
static struct scale matching_scale(const char *path, const void *data)
{
    const struct match *match = data;
    const struct region_entry *own = iterations_around(match->own, path);
    const struct region_entry *other = iterations_around(match->other, path);

    if (own && other && own->path_hash == other->path_hash)
        return (struct scale){(match->is_scaled ? other : own)->iterations, own->iterations};
    bool is_around_one = table_find(match->own, &(uint64_t){hash_string(path)}) != NULL;
    return (struct scale){!own && !other && !is_around_one, 1};
}

bool match_iterations(struct profile **before, struct profile **after)
{
    struct zone scratch = {0};
    struct table old = list_iterations(*before, &scratch), new = list_iterations(*after, &scratch);
    bool has_common = false;

    EACH (const struct region_entry, region, &old) {
        const struct region_entry *counterpart = table_find(&new, &region->path_hash);
        has_common |= region->iterations && counterpart && counterpart->iterations;
    }
    if (has_common) {
        *before = scale_regions(*before, matching_scale, &(struct match){&old, &new, false});
        *after = scale_regions(*after, matching_scale, &(struct match){&new, &old, true});
    }
    zone_release(&scratch);
    return has_common;
}
