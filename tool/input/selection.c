#include "selection.h"

#include "threads.h"
#include "tool/symbols/patterns.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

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

size_t outer_region_length(const char *path, size_t length)
{
    const char *separator = memrchr(path, PATH_SEPARATOR[0], length);
    return separator ? (size_t)(separator - path) : 0;
}

struct selection empty_selection(struct zone *zone)
{
    return (struct selection){.regions = LIST(zone, const char *),
                              .ranks = LIST(zone, uint64_t),
                              .threads = LIST(zone, struct thread_choice)};
}

void forget_what_was_met(struct selection *selection)
{
    selection->has_met_any = selection->has_met_sums = false;
    EACH (struct thread_choice, choice, &selection->threads)
        choice->was_met = false;
}

bool chooses_regions_or_ranks(const struct selection *selection)
{
    return selection->regions.count > 0 || selection->ranks.count > 0;
}

/* By its own name, or by its whole path as reports show it. */
static bool names_region(const struct table *patterns, const char *path)
{
    const char *separator = strrchr(path, PATH_SEPARATOR[0]);
    char *name = region_name(path);
    bool is_chosen = false;

    EACH (const char *const, pattern, patterns)
        is_chosen |=
            text_matches(name, *pattern) || (separator && text_matches(separator + 1, *pattern));
    free(name);
    return is_chosen;
}

bool is_selected_region(const struct selection *selection, const char *region)
{
    char *path = checked(strdup(region));
    bool is_chosen = selection->regions.count == 0;

    for (size_t end = strlen(path); end && !is_chosen; end = outer_region_length(path, end)) {
        path[end] = '\0';
        is_chosen = names_region(&selection->regions, path);
    }
    free(path);
    return is_chosen;
}

const char *unmatched_region(const struct selection *selection, const struct tally *tally)
{
    EACH (const char *, pattern, &selection->regions) {
        struct selection one = {
            .regions = {.records = pattern, .count = 1, .record_size = sizeof *pattern}};
        bool is_matched = false;
        EACH (const struct total_thread, thread, &tally->threads)
            is_matched |= is_selected_region(&one, tally_region(tally, thread));
        if (!is_matched)
            return *pattern;
    }
    return NULL;
}

static bool has_rank(const struct selection *selection, uint32_t rank)
{
    EACH (const uint64_t, chosen, &selection->ranks)
        if (*chosen == rank)
            return true;
    return selection->ranks.count == 0;
}

static bool has_thread(struct selection *selection, const struct total_thread *thread)
{
    bool is_chosen = selection->threads.count == 0;

    selection->has_met_any = true;
    /* Lane 0 holds the counts that were made in no thread's name. */
    selection->has_met_sums |= is_several_threads(thread) && (thread->lane || !thread->arena);
    EACH (struct thread_choice, choice, &selection->threads)
        if (thread_matches(thread, choice->pattern))
            is_chosen = choice->was_met = true;
    return is_chosen;
}

bool is_selected_thread(const struct total_thread *thread, const char *region, void *selection)
{
    return has_rank(selection, thread->rank) && is_selected_region(selection, region) &&
           has_thread(selection, thread);
}
