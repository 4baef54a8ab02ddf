#include "lookup.h"

#include "tool/symbols/patterns.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <stdlib.h>
#include <string.h>

enum { SUGGESTIONS = 5 };

static bool refuse_name(const struct model *model, const char *wanted, const char *module,
                        struct failure *failure)
{
    struct suggestion {
        uint64_t distance;
        const struct function *function;
    };
    struct table near = LIST(model_zone(model), struct suggestion);
    char *bare = shortest_form(wanted);
    const char *advice = "; 'arctally report' lists them, and an inlined one needs debug data";

    for (size_t i = 0; i < model->function_count; i++) {
        struct suggestion suggestion = {nearness(model->functions[i].source_name, bare),
                                        &model->functions[i]};
        if (suggestion.distance != SIZE_MAX)
            add_record(&near, &suggestion);
    }
    table_sort(&near);
    for (size_t i = 0; i < min_of(near.count, SUGGESTIONS); i++) {
        const struct function *function = ((struct suggestion *)table_at(&near, i))->function;
        advice = format_string(
            "%s %.200s%s%s",
            i ? format_string("%s,", advice) : "; near matches:", function->source_name,
            module ? " in " : "", module ? function->module : "");
    }
    free(bare);
    return fail(failure, "%s: no function '%s'%s%s%s", model->profile->path, wanted,
                module ? " in " : "", module ? module : "", advice);
}

static int compare_found(const void *left, const void *right, void *functions)
{
    const struct function *a = (struct function *)functions + *(const uint32_t *)left;
    const struct function *b = (struct function *)functions + *(const uint32_t *)right;

    return FIRST_ORDER(compare_figures(&a->figures, &b->figures, TOTAL_TIME), (a > b) - (a < b));
}

static bool has_name(const struct function *function, const char *wanted,
                     bool (*compare)(const char *name, const char *wanted))
{
    return compare(function->name, wanted) ||
           (function->source_name != function->name && compare(function->source_name, wanted));
}

bool find_functions(const struct model *model, const char *wanted, const char *module,
                    struct table *found, struct failure *failure)
{
    bool (*const comparisons[])(const char *, const char *) = {name_equals, name_matches};

    *found = LIST(model_zone(model), uint32_t);
    for (size_t pass = 0; pass < COUNT_OF(comparisons) && !found->count; pass++)
        for (uint32_t i = 0; i < model->function_count; i++) {
            const struct function *function = &model->functions[i];
            if ((!module || text_matches(function->module, module)) &&
                ((function->symbol[0] && strcmp(function->symbol, wanted) == 0) ||
                 has_name(function, wanted, comparisons[pass])))
                add_record(found, &i);
        }
    if (!found->count)
        return refuse_name(model, wanted, module, failure);
    sort_records_with(found, compare_found, model->functions);
    return true;
}

static bool is_same_file(const char *path, const char *wanted, const char *resolved)
{
    size_t extra = strlen(path) - min_of(strlen(path), strlen(wanted));

    return (strcmp(path + extra, wanted) == 0 && (!extra || path[extra - 1] == '/')) ||
           (resolved && strcmp(path, resolved) == 0);
}

static void add_file(struct table *found, const char *path, const char *wanted,
                     const char *resolved)
{
    if (path[0] && is_same_file(path, wanted, resolved) && !has_word(found, path))
        add_word(found, path);
}

struct table find_files(const struct model *model, const char *wanted, const char *module)
{
    struct table found = LIST(model_zone(model), const char *);
    char *resolved = realpath(wanted, NULL);

    EACH (const struct position, position, &model->positions)
        if (!module || text_matches(model->functions[position->function].module, module))
            add_file(&found, position->path, wanted, resolved);
    for (size_t i = 0; i < model->function_count; i++)
        if (has_run(&model->functions[i]) &&
            (!module || text_matches(model->functions[i].module, module)))
            add_file(&found, model->functions[i].path, wanted, resolved);
    free(resolved);
    return found;
}

const char *function_details(const struct function *function)
{
    if (function->file[0])
        return format_string("  (%s, %s)", function->module,
                             line_name(function->file, function->line));
    return function->module[0] ? format_string("  (%s)", function->module) : "";
}
