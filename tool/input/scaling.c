#include "scaling.h"

#include "lib/base/hash.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

static const char *path_of_thread(const struct tally *tally, uint32_t thread)
{
    return tally_region(tally, table_at(&tally->threads, thread));
}

struct table list_iterations(struct profile *profile)
{
    struct tally *tally = &profile->tally;
    struct table list = KEYED_TABLE(&tally->zone, struct region_iterations, path);
    const void *row = table_find(&tally->counters, (uint64_t[]){0, PLACE_ITERATIONS});
    struct zone scratch = {0};

    for (struct ledger_reader reader = ledger_read(&tally->ledger, &scratch);
         row && ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares) {
            if (share->kind != ROW_COUNTER || share->row != table_index(&tally->counters, row))
                continue;
            const char *path = path_of_thread(tally, reader.thread);
            struct region_iterations *region =
                checked(table_intern(&list, &(uint64_t){hash_string(path)}));
            region->path = path;
            region->count += share->count;
        }
    zone_release(&scratch);
    return list;
}

const struct region_iterations *iterations_around(const struct table *iterations, const char *path)
{
    const struct region_iterations *found = NULL;
    char *outer = checked(strdup(path));

    for (char *end = outer + strlen(outer); end && !found;
         end = strrchr(outer, PATH_SEPARATOR[0])) {
        *end = '\0';
        found = table_find(iterations, &(uint64_t){hash_string(outer)});
    }
    free(outer);
    return found && found->count ? found : NULL;
}

bool is_within_region(const char *path, const char *outer)
{
    size_t length = strlen(outer);
    return strncmp(path, outer, length) == 0 &&
           (!length || !path[length] || path[length] == PATH_SEPARATOR[0]);
}

static uint64_t *count_of_row(struct tally *tally, const struct share *share)
{
    switch (share->kind) {
    case ROW_ENTRY:
        return &((struct total_entry *)table_at(&tally->entries, share->row))->count;
    case ROW_ARC:
        return &((struct total_arc *)table_at(&tally->arcs, share->row))->count;
    case ROW_COUNTER:
        return &((struct total_counter *)table_at(&tally->counters, share->row))->count;
    default:
        return &((struct total_frame *)table_at(&tally->frames, share->row))->nanoseconds;
    }
}

/* A scaled time still rests on its samples. */
static struct share scale_share(struct tally *tally, struct share share, struct scale scale)
{
    uint64_t scaled =
        (uint64_t)((__extension__(unsigned __int128) share.count * scale.times + scale.over / 2) /
                   scale.over);

    *count_of_row(tally, &share) += scaled - share.count;
    share.count = scaled;
    if (share.kind == ROW_FRAME && !scale.times) {
        ((struct total_frame *)table_at(&tally->frames, share.row))->samples -= share.samples;
        share.samples = 0;
    }
    return share;
}

void scale_regions(struct profile *profile,
                   struct scale (*scale_of)(const char *path, const void *data), const void *data)
{
    struct tally *tally = &profile->tally;
    struct ledger old = tally->ledger;
    struct zone scratch = {0};

    tally->ledger = ledger_in(&tally->zone);
    for (struct ledger_reader reader = ledger_read(&old, &scratch); ledger_next(&reader);) {
        struct scale scale = scale_of(path_of_thread(tally, reader.thread), data);
        EACH (const struct share, share, &reader.shares)
            ledger_add(&tally->ledger, reader.thread, scale_share(tally, *share, scale));
    }
    if (scratch.exhausted || !call_graph_build(&profile->graph, tally))
        checked(NULL);
    zone_release(&scratch);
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
    const struct region_iterations *own = iterations_around(match->own, path);
    const struct region_iterations *other = iterations_around(match->other, path);

    if (own && other && own->path_hash == other->path_hash)
        return (struct scale){match->is_scaled ? other->count : own->count, own->count};
    bool is_kept = !own && !other;
    EACH (const struct region_iterations, region, match->own)
        is_kept &= !is_within_region(region->path, path);
    return (struct scale){is_kept, 1};
}

bool match_iterations(struct profile *before, struct profile *after)
{
    struct table old = list_iterations(before), new = list_iterations(after);
    bool has_common = false;

    EACH (const struct region_iterations, region, &old)
        has_common |= table_find(&new, &region->path_hash) != NULL;
    if (!has_common)
        return false;
    scale_regions(before, matching_scale, &(struct match){&old, &new, false});
    scale_regions(after, matching_scale, &(struct match){&new, &old, true});
    return true;
}
