#include "lookup.h"

#include "tool/symbols/patterns.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SUGGESTIONS = 5 };

static bool refuse_name(const struct model *model, const char *wanted, const char *module,
                        struct error *error)
{
    struct suggestion {
        uint64_t distance;
        const struct function *function;
    };
    struct table near = LIST(model_zone(model), struct suggestion);
    char *bare = shortest_form(wanted);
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
    free(bare);
    return set_error(error, "%s: no function '%s'%s%s%s", model->profile->path, wanted,
                     module ? " in " : "", module ? module : "", advice);
}

static int compare_found(const void *left, const void *right, void *functions)
{
    const struct function *a = (struct function *)functions + *(const uint32_t *)left;
    const struct function *b = (struct function *)functions + *(const uint32_t *)right;

    int order = compare_figures(&a->figures, &b->figures, TOTAL_TIME);
    return order ? order : (a > b) - (a < b);
}

bool find_functions(const struct model *model, const char *wanted, const char *module,
                    struct table *found, struct error *error)
{
    bool (*const comparisons[])(const char *, const char *) = {name_equals, name_matches};

    *found = LIST(model_zone(model), uint32_t);
    for (size_t pass = 0; pass < COUNT_OF(comparisons) && !found->count; pass++)
        for (uint32_t i = 0; i < model->function_count; i++) {
            const struct function *function = &model->functions[i];
            if ((!module || text_matches(function->module, module)) &&
                ((function->symbol[0] && strcmp(function->symbol, wanted) == 0) ||
                 comparisons[pass](function->name, wanted)))
                checked(table_append(found, &i, 1));
        }
    if (!found->count)
        return refuse_name(model, wanted, module, error);
    qsort_r(found->records, found->count, found->record_size, compare_found, model->functions);
    return true;
}

const char *function_title(const struct function *function)
{
    if (function->file[0])
        return format_string("%s  (%s, %s:%" PRIu32 ")", function->name, function->module,
                             base_name(function->file), function->line);
    return function->module[0] ? format_string("%s  (%s)", function->name, function->module)
                               : function->name;
}
