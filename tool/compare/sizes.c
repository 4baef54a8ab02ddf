#include "sizes.h"

#include "lib/base/hash.h"
#include "tool/input/selection.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char digits[] = "0123456789";

/* A number in a name, with its unit. */
struct size {
    const char *start, *end; /* NULL if there is no further one */
    double value;
};

/* As in 1.5 or run-0.25, and not in bench2.16, v1.2.3 or run-4.1000. */
static bool has_fraction(const char *name, const char *start, const char *point)
{
    size_t places = *point == '.' ? strspn(point + 1, digits) : 0;

    return places && (places <= 2 || has_prefix(start, "0.")) &&
           (start == name || (!isalpha((unsigned char)start[-1]) && start[-1] != '.')) &&
           !(point[places + 1] == '.' && isdigit((unsigned char)point[places + 2]));
}

/* A unit is k, M or G, perhaps with B or iB, that no other letter follows. */
static struct size with_unit(struct size size)
{
    static const char units[] = "kmg";
    const char *unit = *size.end ? strchr(units, tolower((unsigned char)*size.end)) : NULL;
    const char *end = size.end + (unit != NULL);
    size_t bytes = strncasecmp(end, "ib", 2) == 0 ? 2 : tolower((unsigned char)*end) == 'b';

    if (isalpha((unsigned char)end[bytes]))
        return size;
    size.value *= unit ? pow(bytes ? 1024 : 1000, (double)(unit - units + 1)) : 1;
    size.end = end + bytes;
    return size;
}

/* It passes over the number in " #2", which tells benchmarks of one name apart. */
static struct size next_size(const char *name, const char *from)
{
    const char *start = strpbrk(from, digits);

    while (start && start - name >= 2 && has_prefix(start - 2, " #"))
        start = strpbrk(start + strspn(start, digits), digits);
    if (!start)
        return (struct size){0};
    const char *end = start + strspn(start, digits);
    double value = (double)strtoull(start, NULL, 10);
    if (has_fraction(name, start, end)) {
        size_t places = strspn(end + 1, digits);
        value += (double)strtoull(end + 1, NULL, 10) / pow(10, (double)places);
        end += 1 + places;
    }
    return with_unit((struct size){start, end, value});
}

#define EACH_SIZE(size, name)                                                                      \
    for (struct size size = next_size(name, name); (size).start;                                   \
         (size) = next_size(name, (size).end))

struct sized_run run_named(const char *argument)
{
    const struct size given = next_size(argument, argument);
    const char *name = base_name(without_trailing_slashes(argument));
    struct sized_run run = {"", 0, argument, NULL};

    if (given.start == argument && *given.end == '=')
        return (struct sized_run){"", given.value, given.end + 1, NULL};
    EACH_SIZE (size, name)
        run.size = size.value;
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
        EACH_SIZE (size, region) {
            const char *series =
                format_in(runs->zone, "%.*sN%s", (int)(size.start - region), region, size.end);
            if (size.value > 0)
                add_record(runs,
                           &(struct sized_run){region_name(series), size.value, path, region});
        }
    }
}

/* Its name with N in the place of every number. */
static const char *family_of(const char *region, struct zone *zone)
{
    const char *family = "", *rest = region;

    EACH_SIZE (size, region) {
        family = format_in(zone, "%s%.*sN", family, (int)(size.start - rest), rest);
        rest = size.end;
    }
    return region_name(format_in(zone, "%s%s", family, rest));
}

struct table unfitted_families(const struct table *runs, size_t fewest)
{
    struct family {
        uint64_t hash;
        const char *name;
        size_t regions;
        bool has_series;
    };
    struct table families = KEYED_TABLE(runs->zone, struct family, name);
    struct table met = SET(runs->zone, uint64_t), names = LIST(runs->zone, const char *);
    const struct sized_run *all = runs->records;

    for (size_t i = 0; i < runs->count; i++) {
        const char *name = family_of(all[i].region, runs->zone);
        struct family *family = record_for_word(&families, hash_string(name));
        family->name = name;
        family->regions += !table_find(&met, &(uint64_t){hash_string(all[i].region)});
        record_for_word(&met, hash_string(all[i].region));
        family->has_series |=
            i + 1 >= fewest && strcmp(all[i].series, all[i + 1 - fewest].series) == 0;
    }
    EACH (const struct family, family, &families)
        if (family->regions >= fewest && !family->has_series)
            add_record(&names, &family->name);
    return names;
}

static int compare_runs(const void *left, const void *right)
{
    const struct sized_run *a = left;
    const struct sized_run *b = right;

    return FIRST_ORDER(strcmp(a->series, b->series), (a->size > b->size) - (a->size < b->size));
}

void sort_runs(const struct table *runs)
{
    sort_records(runs, compare_runs);
}
