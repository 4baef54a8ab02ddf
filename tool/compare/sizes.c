#include "sizes.h"

#include "lib/base/hash.h"
#include "tool/input/selection.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/words.h"

#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";

struct sized_run run_named(const char *argument)
{
    size_t length = strspn(argument, digits);
    struct sized_run run = {"", 0, argument, NULL};

    if (length && argument[length] == '=')
        return (struct sized_run){"", strtoull(argument, NULL, 10), argument + length + 1, NULL};
    for (const char *at = base_name(without_trailing_slashes(argument)); (at = strpbrk(at, digits));
         at += strspn(at, digits))
        run.size = strtoull(at, NULL, 10);
    return run;
}

void add_sized_regions(struct table *runs, const struct tally *tally, const char *path)
{
    struct table met = SET(runs->zone, uint64_t);

    EACH (const struct total_thread, thread, &tally->threads) {
        const char *region = tally_region(tally, thread);
        if (table_find(&met, &(uint64_t){hash_string(region)}))
            continue;
        record_for_word(&met, hash_string(region));
        for (const char *at = region; (at = strpbrk(at, digits)); at += strspn(at, digits)) {
            const char *series = format_in(runs->zone, "%.*sN%s", (int)(at - region), region,
                                           at + strspn(at, digits));
            struct sized_run run = {region_name(series), strtoull(at, NULL, 10), path, region};
            if (run.size)
                add_record(runs, &run);
        }
    }
}

static int compare_runs(const void *left, const void *right)
{
    const struct sized_run *a = left;
    const struct sized_run *b = right;

    return FIRST_ORDER(strcmp(a->series, b->series), compare_ascending(a->size, b->size));
}

void sort_runs(const struct table *runs)
{
    sort_records(runs, compare_runs);
}
