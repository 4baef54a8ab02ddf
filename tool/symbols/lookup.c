#include "lookup.h"

#include "lib/layout/forms.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SUGGESTIONS = 5, LONGEST_COMPARED = 128 };

typedef bool comparison(const char *text, const char *wanted);

static bool is_equal(const char *text, const char *wanted)
{
    return strcmp(text, wanted) == 0;
}

bool text_matches(const char *text, const char *pattern)
{
    return is_equal(text, pattern) || fnmatch(pattern, text, 0) == 0;
}

static bool has_form(const char *name, const char *wanted, comparison *compare)
{
    bool found = compare(name, wanted);
    char *form = !found && strchr(name, '(') ? checked(strdup(name)) : NULL;

    for (size_t i = 0; form && !found && i < COUNT_OF(shortenings); i++) {
        shortenings[i](form);
        found = compare(form, wanted);
    }
    free(form);
    return found;
}

bool name_matches(const char *name, const char *pattern)
{
    return has_form(name, pattern, text_matches);
}

void add_uncalled_functions(struct profile *profile)
{
    for (uint32_t number = 1; number <= profile->tally.modules.count; number++) {
        const struct description *description = tally_module(&profile->tally, number)->description;
        for (size_t i = 0; description && i < description->function_count; i++)
            if (is_instrumented(&description->functions[i]))
                call_graph_function(&profile->graph,
                                    make_place(number, description->functions[i].address));
    }
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1];
    size_t length = strnlen(b, LONGEST_COMPARED);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = min_of(replaced, min_of(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static char *shortest_form(const char *name)
{
    char *form = checked(strdup(name));
    for (size_t i = 0; strchr(name, '(') && i < COUNT_OF(shortenings); i++)
        shortenings[i](form);
    return form;
}

/* Lower is nearer; SIZE_MAX if the two have too little in common. */
static size_t nearness(const char *name, const char *wanted)
{
    char *form = shortest_form(name);
    const char *colon = strrchr(form, ':');
    size_t distance = edit_distance(form, wanted);

    if (colon)
        distance = min_of(distance, edit_distance(colon + 1, wanted));
    if (distance > 1 + strlen(wanted) / 4 && !strcasestr(form, wanted))
        distance = SIZE_MAX;
    free(form);
    return distance;
}

static noreturn void refuse_name(const struct model *model, const char *wanted, const char *module)
{
    struct suggestion {
        uint64_t distance;
        const struct function *function;
    };
    struct table near = LIST(&model->profile->tally.zone, struct suggestion);
    const char *bare = shortest_form(wanted);
    const char *advice = "; 'arctally report' lists them, and an inlined function has no entry";

    for (size_t i = 0; i < model->function_count; i++) {
        struct suggestion suggestion = {nearness(model->functions[i].name, bare),
                                        &model->functions[i]};
        if (suggestion.distance != SIZE_MAX)
            checked(table_append(&near, &suggestion, 1));
    }
    table_sort(&near);
    for (size_t i = 0; i < min_of(near.count, SUGGESTIONS); i++) {
        const struct function *function = ((struct suggestion *)table_at(&near, i))->function;
        advice = format_string("%s %.200s%s%s",
                               i ? format_string("%s,", advice) : "; near matches:", function->name,
                               module ? " in " : "", module ? function->module : "");
    }
    die("%s: no function '%s'%s%s%s", model->profile->path, wanted, module ? " in " : "",
        module ? module : "", advice);
}

static int compare_found(const void *left, const void *right, void *functions)
{
    const struct function *a = (struct function *)functions + *(const uint32_t *)left;
    const struct function *b = (struct function *)functions + *(const uint32_t *)right;

    int order = compare_descending(a->figures.total.nanoseconds, b->figures.total.nanoseconds);
    if (!order)
        order = compare_descending(a->figures.calls, b->figures.calls);
    return order ? order : (a > b) - (a < b);
}

struct table find_functions(const struct model *model, const char *wanted, const char *module)
{
    comparison *const comparisons[] = {is_equal, text_matches};
    struct table found = LIST(&model->profile->tally.zone, uint32_t);

    for (size_t pass = 0; pass < COUNT_OF(comparisons) && !found.count; pass++)
        for (uint32_t i = 0; i < model->function_count; i++) {
            const struct function *function = &model->functions[i];
            const char *symbol = graph_function(&model->profile->graph, i)->symbol;
            if ((!module || text_matches(function->module, module)) &&
                ((symbol[0] && is_equal(symbol, wanted)) ||
                 has_form(function->name, wanted, comparisons[pass])))
                checked(table_append(&found, &i, 1));
        }
    if (!found.count)
        refuse_name(model, wanted, module);
    qsort_r(found.records, found.count, found.record_size, compare_found, model->functions);
    return found;
}

const char *function_title(const struct function *function)
{
    if (function->file[0])
        return format_string("%s  (%s, %s:%" PRIu32 ")", function->name, function->module,
                             base_name(function->file), function->line);
    return function->module[0] ? format_string("%s  (%s)", function->name, function->module)
                               : function->name;
}
