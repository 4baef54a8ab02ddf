#include "lost_work.h"

#define ARCTALLY_TYPES_ONLY_
#include "arctally.h"
#include "lib/base/hash.h"
#include "tool/input/scaling.h"
#include "tool/util/memory.h"

#include <string.h>

static bool marks_failure(const char *path)
{
    size_t outer = outer_region_length(path, strlen(path));
    return outer && strcmp(path + outer + 1, ARCTALLY_FAILURE_REGION) == 0;
}

static char *name_of_prefix(const char *path, size_t length)
{
    return region_name(format_string("%.*s", (int)length, path));
}

const char *failed_benchmark(const struct profile *profile)
{
    EACH (const struct total_thread, thread, &profile->tally.threads) {
        const char *path = tally_region(&profile->tally, thread);
        if (marks_failure(path))
            return name_of_prefix(path, outer_region_length(path, strlen(path)));
    }
    return NULL;
}

static struct table hashes_of_regions(const struct tally *tally, struct zone *zone)
{
    struct table hashes = SET(zone, uint64_t);

    EACH (const struct total_thread, thread, &tally->threads) {
        const char *path = tally_region(tally, thread);
        for (size_t end = strlen(path); end; end = outer_region_length(path, end))
            record_for_word(&hashes, hash_bytes(0, path, end));
    }
    return hashes;
}

static bool has_iterations(const struct table *regions, uint64_t path_hash)
{
    const struct region_entry *region = table_find(regions, &path_hash);
    return region && region->iterations;
}

const char *vanished_benchmark(const struct profile *before, const struct profile *after)
{
    struct zone scratch = {0};
    struct table old = list_iterations(before, &scratch), new = list_iterations(after, &scratch);
    struct table present = hashes_of_regions(&after->tally, &scratch);
    const char *name = NULL;

    EACH (const struct total_thread, thread, &before->tally.threads) {
        const char *path = tally_region(&before->tally, thread);
        if (!keeps_label(after, LABEL_REGION) || marks_failure(path))
            continue;
        for (size_t end = strlen(path); end && !name; end = outer_region_length(path, end)) {
            uint64_t hash = hash_bytes(0, path, end);
            if (has_iterations(&old, hash)
                    ? !has_iterations(&new, hash)
                    : !outer_region_length(path, end) && !table_find(&present, &hash))
                name = name_of_prefix(path, end);
        }
    }
    zone_release(&scratch);
    return name;
}
