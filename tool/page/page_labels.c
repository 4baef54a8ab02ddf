#include "page_labels.h"

#include "lib/base/text.h"
#include "lib/layout/forms.h"
#include "tool/symbols/brackets.h"
#include "tool/symbols/shorten.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* In columns. Namesakes get the last two on top of the first. */
enum { WIDEST_LABEL = 80, ROOM_FOR_ARGUMENTS = 44, ROOM_FOR_PARAMETERS = 36 };
/* A name's further lists of template arguments count as a part of the text between them. */
enum { MOST_LISTS = 8 };

/* A name is text[0], lists[0], text[1] and so on, and then its parameters. */
struct name_parts {
    const char *text[MOST_LISTS + 1], *lists[MOST_LISTS];
    const char *parameters; /* with the qualifiers that follow them */
};

/* What is added to the labels of functions that share one, until they differ. */
enum label_step { ARGUMENTS, PARAMETERS, MODULE, FILE_NAME, FILE_AND_LINE, NUMBER, STEPS };

static bool is_cxx(const char *name)
{
    return strchr(name, '(') || strstr(name, "::");
}

/* Parameters that a scope follows are those of an enclosing function. */
static size_t parameters_start(const char *name, const size_t *spans)
{
    size_t start = strlen(name);

    for (size_t at = 0, end = start; at < end; at += spans[at] + 1)
        if (name[at] == ':' || (at && name[at] == '(' && spans[at]))
            start = name[at] == ':' ? end : at;
    return start;
}

static struct name_parts parts_of(const struct function *function, struct zone *zone)
{
    char *name = copy_in(zone, function->source_name);
    struct name_parts parts;

    drop_tags(name);
    size_t *spans = bracket_spans(name), at = qualified_name_start(name, spans);
    size_t end = function->is_named_by_compiler ? strlen(name) : parameters_start(name, spans);
    for (size_t i = 0; i <= MOST_LISTS; i++) {
        size_t start = at;
        while (at < end && !(i < MOST_LISTS && at && name[at] == '<' && spans[at]))
            at += spans[at] + 1;
        parts.text[i] = copy_part_in(zone, name + start, at - start);
        size_t length = at < end ? spans[at] + 1 : 0;
        if (i < MOST_LISTS)
            parts.lists[i] = copy_part_in(zone, name + at, length);
        at += length;
    }
    parts.parameters = name + end;
    free(spans);
    return parts;
}

static const char *joined(const struct name_parts *parts, const bool keeps[MOST_LISTS],
                          struct zone *zone)
{
    const char *name = parts->text[0];

    for (size_t i = 0; i < MOST_LISTS && parts->lists[i][0]; i++)
        name = format_in(zone, "%s%s%s", name, keeps[i] ? parts->lists[i] : "", parts->text[i + 1]);
    return name;
}

static const char *plain_label(const struct function *function, struct zone *zone)
{
    const char *name = function->source_name;

    if (!is_cxx(name))
        return name;
    struct zone scratch = {0};
    const struct name_parts parts = parts_of(function, &scratch);
    name = joined(&parts, (bool[MOST_LISTS]){0}, &scratch);
    name = copy_in(zone, *shortened_names(&scratch, &name, 1, WIDEST_LABEL));
    zone_release(&scratch);
    return name;
}

/* The lists in which they differ go back where they stood. */
static void add_arguments(struct page_function **group, size_t count, struct zone *zone)
{
    struct zone scratch = {0};
    struct name_parts *parts = allocate_in(&scratch, count, sizeof *parts);
    const char **names = allocate_in(&scratch, count, sizeof *names);
    bool differs[MOST_LISTS] = {0};

    for (size_t i = 0; i < count; i++) {
        parts[i] = parts_of(group[i]->function, &scratch);
        for (size_t list = 0; list < MOST_LISTS; list++)
            differs[list] |= strcmp(parts[i].lists[list], parts[0].lists[list]) != 0;
    }
    for (size_t i = 0; i < count; i++)
        names[i] = is_cxx(group[i]->function->source_name) ? joined(&parts[i], differs, &scratch)
                                                           : group[i]->label;
    names = shortened_names(&scratch, names, count, strlen(group[0]->label) + ROOM_FOR_ARGUMENTS);
    for (size_t i = 0; i < count; i++)
        group[i]->label = copy_in(zone, names[i]);
    zone_release(&scratch);
}

/* Only whole names can be shortened, so the parameters get a name of one letter meanwhile. */
static const char *ending_of(const struct function *function, size_t index, enum label_step step,
                             struct zone *zone)
{
    if (step == PARAMETERS)
        return format_in(zone, "f%s", parts_of(function, zone).parameters);
    if (step == MODULE)
        return function->module[0] ? format_in(zone, " [%s]", function->module) : "";
    if (step == NUMBER)
        return format_in(zone, " #%zu", index + 1);
    if (!function->file[0])
        return "";
    return step == FILE_NAME ? format_in(zone, " [%s]", base_name(function->file))
                             : format_in(zone, " [%s:%" PRIu32 "]", function->file, function->line);
}

/* Endings that are all alike are left out. */
static void add_endings(struct page_function **group, size_t count, enum label_step step,
                        struct zone *zone)
{
    struct zone scratch = {0};
    const char **endings = allocate_in(&scratch, count, sizeof *endings);
    bool differs = false;

    for (size_t i = 0; i < count; i++)
        endings[i] = ending_of(group[i]->function, i, step, &scratch);
    if (step == PARAMETERS)
        endings = shortened_names(&scratch, endings, count, ROOM_FOR_PARAMETERS);
    for (size_t i = 0; i < count; i++) {
        endings[i] += step == PARAMETERS ? strlen("f") : 0;
        differs |= strcmp(endings[i], endings[0]) != 0;
    }
    for (size_t i = 0; differs && i < count; i++)
        group[i]->label = format_in(zone, "%s%s", group[i]->label, endings[i]);
    zone_release(&scratch);
}

static int compare_labels(const void *left, const void *right)
{
    const struct page_function *a = *(struct page_function *const *)left;
    const struct page_function *b = *(struct page_function *const *)right;

    return FIRST_ORDER(strcmp(a->label, b->label),
                       strcmp(a->function->source_name, b->function->source_name),
                       (a > b) - (a < b));
}

/* Returns whether any two had one label. */
static bool tell_apart(struct page_function **all, size_t count, struct zone *zone,
                       enum label_step step)
{
    bool has_namesakes = false;

    qsort(all, count, sizeof(void *), compare_labels);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(all[first]->label, all[end]->label) == 0)
            end++;
        has_namesakes |= end - first > 1;
        if (end - first > 1 && step == ARGUMENTS)
            add_arguments(all + first, end - first, zone);
        else if (end - first > 1)
            add_endings(all + first, end - first, step, zone);
    }
    return has_namesakes;
}

void give_labels(const struct table *functions)
{
    struct page_function **sorted = allocate(functions->count, sizeof(void *));

    EACH (struct page_function, entry, functions) {
        entry->label = plain_label(entry->function, functions->zone);
        sorted[table_index(functions, entry)] = entry;
    }
    for (enum label_step step = 0; step < STEPS; step++)
        if (!tell_apart(sorted, functions->count, functions->zone, step))
            break;
    free(sorted);
}
