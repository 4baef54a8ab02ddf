#include "diff.h"

#include "tool/symbols/names.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <stdlib.h>
#include <string.h>

struct member {
    const struct function *function;
    const char *module, *file; /* as they are compared */
    enum side side;
};

static const char *executable_name(const struct model *model)
{
    const struct tally *tally = &model->profile->tally;
    return module_name(tally, make_place(tally_main_executable(tally), 0));
}

static bool has_module(const struct model *model, const char *name)
{
    EACH (const struct tally_module, module, &model->profile->tally.modules)
        if (strcmp(base_name(module->path), name) == 0)
            return true;
    return false;
}

/* Builds that are compared are often named apart, as app-old and app-new are. */
static size_t list_members(const struct diff *diff, struct member *members)
{
    const char *old_name = executable_name(diff->models[BEFORE]);
    const char *new_name = executable_name(diff->models[AFTER]);
    bool is_renamed = old_name[0] && new_name[0] && !has_module(diff->models[AFTER], old_name) &&
                      !has_module(diff->models[BEFORE], new_name);
    size_t count = 0;

    for (enum side side = BEFORE; side < SIDES; side++)
        for (size_t i = OUTSIDE + 1; i < diff->models[side]->function_count; i++) {
            const struct function *function = &diff->models[side]->functions[i];
            bool is_old = is_renamed && strcmp(function->module, old_name) == 0;
            if (was_seen(&function->figures))
                members[count++] = (struct member){function, is_old ? new_name : function->module,
                                                   base_name(function->file), side};
        }
    return count;
}

static int compare_names(const struct member *a, const struct member *b)
{

    return FIRST_ORDER(strcmp(a->function->name, b->function->name), strcmp(a->module, b->module));
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    return FIRST_ORDER(compare_names(a, b), strcmp(a->file, b->file),
                       compare_ascending(a->side, b->side));
}

static void add_member(struct change *change, const struct member *member)
{
    change->name = member->function->name;
    change->module = member->module;
    if (member->side == AFTER || !change->ran[AFTER]) {
        change->file = member->function->file;
        change->function = member->function;
    }
    change->ran[member->side] = true;
    add_figures(&change->figures[member->side], &member->function->figures);
}

/* The file tells static functions of one name apart. A lone function may move to another file. */
static void add_namesakes(struct diff *diff, const struct member *members, size_t count)
{
    bool is_one_pair = count == 2 && members[0].side != members[1].side;

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || (!is_one_pair && strcmp(members[i].file, members[i - 1].file) != 0))
            diff->count++;
        add_member(&diff->changes[diff->count - 1], &members[i]);
        enum side side = members[i].side;
        diff->change_of[side][members[i].function - diff->models[side]->functions] =
            (uint32_t)diff->count - 1;
    }
}

struct diff diff_models(const struct model *before, const struct model *after)
{
    struct diff diff = {.models = {before, after}};
    struct member *members =
        allocate(before->function_count + after->function_count, sizeof *members);
    size_t count = list_members(&diff, members);

    for (enum figure figure = 0; figure < FIGURES; figure++)
        diff.measured.is_counted[figure] =
            before->whole.is_counted[figure] && after->whole.is_counted[figure];
    qsort(members, count, sizeof *members, compare_members);
    diff.changes = allocate(count, sizeof *diff.changes);
    for (enum side side = BEFORE; side < SIDES; side++) {
        size_t functions = diff.models[side]->function_count;
        diff.change_of[side] =
            memset(allocate(functions, sizeof(uint32_t)), 0xff, functions * sizeof(uint32_t));
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_names(&members[start], &members[end]) == 0)
            end++;
        add_namesakes(&diff, &members[start], end - start);
    }
    for (size_t i = 0; !diff.measured.is_counted[INSTRUCTIONS] && i < diff.count; i++)
        for (enum side side = BEFORE; side < SIDES; side++)
            diff.changes[i].figures[side].is_counted[INSTRUCTIONS] = false;
    for (enum figure figure = 0; figure < FIGURES; figure++)
        for (size_t i = 0;
             figure_kinds[figure].is_metered && !diff.measured.is_counted[figure] && i < diff.count;
             i++)
            diff.changes[i].figures[BEFORE].of[figure] = diff.changes[i].figures[AFTER].of[figure] =
                (struct amount){0};
    free(members);
    return diff;
}

struct figures size_of_change(const struct change *change)
{
    struct figures size = {0};

    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach != IN_CODE || is_change_known(change, figure))
            size.of[figure].value = distance_between(change->figures[BEFORE].of[figure].value,
                                                     change->figures[AFTER].of[figure].value);
    return size;
}

bool is_changed(const struct change *change)
{
    struct figures size = size_of_change(change);
    return was_seen(&size) || has_reach(&size, AT_TOP);
}
