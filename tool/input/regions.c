#include "regions.h"

#include "lib/layout/format.h"
#include "tool/symbols/lookup.h"
#include "tool/util/memory.h"
#include "tool/util/options.h"

#include <stdlib.h>
#include <string.h>

enum { OPTION_REGION = 1024, OPTION_RANK };

static struct zone storage;
static struct table patterns = {.zone = &storage, .record_size = sizeof(char *)};
static struct table ranks = {.zone = &storage, .record_size = sizeof(uint64_t)};

char *region_name(const char *path)
{
    static const char arrow[] = " > ";
    char *name = allocate(strlen(path) * strlen(arrow) + 1, 1);

    for (char *end = name; *path; path++)
        if (*path == PATH_SEPARATOR[0])
            end = stpcpy(end, arrow);
        else
            *end++ = *path;
    return name;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    if (key == OPTION_REGION)
        checked(table_append(&patterns, &value, 1));
    else if (key == OPTION_RANK)
        checked(table_append(&ranks, &(uint64_t){parse_count(state, "--rank", value) + 1}, 1));
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option options[] = {
    {"region", OPTION_REGION, "PATTERN", 0,
     "Only what ran in regions whose name matches, and in those inside them", 0},
    {"rank", OPTION_RANK, "N", 0, "Only this rank of an MPI job", 0},
    {0},
};

const struct argp label_parser = {.options = options, .parser = parse_option};

bool chooses_labels(void)
{
    return patterns.count > 0 || ranks.count > 0;
}

/* By its own name, or by its whole path as reports show it. */
static bool is_region_chosen(const char *path)
{
    const char *separator = strrchr(path, PATH_SEPARATOR[0]);
    char *name = region_name(path);
    bool is_chosen = false;

    EACH (const char *const, pattern, &patterns)
        is_chosen |=
            text_matches(name, *pattern) || (separator && text_matches(separator + 1, *pattern));
    free(name);
    return is_chosen;
}

bool is_label_chosen(const struct total_thread *thread, const char *region, void *data)
{
    (void)data;
    char *path = format_string("%s", region);
    bool has_rank = ranks.count == 0;
    bool has_region = patterns.count == 0;

    EACH (const uint64_t, rank, &ranks)
        has_rank |= *rank == thread->rank;
    while (!has_region && path[0]) {
        char *separator = strrchr(path, PATH_SEPARATOR[0]);
        has_region = is_region_chosen(path);
        *(separator ? separator : path) = '\0';
    }
    free(path);
    return has_rank && has_region;
}
