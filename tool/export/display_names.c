#include "display_names.h"

#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

enum qualifier { BY_MODULE, BY_FILE, BY_NUMBER, QUALIFIERS };

static int compare_titles(const void *left, const void *right, void *titles)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return FIRST_ORDER(strcmp(((char **)titles)[a], ((char **)titles)[b]),
                       compare_descending(b, a));
}

static const char *place_of(const struct function *function, enum qualifier qualifier)
{
    return qualifier == BY_MODULE ? function->module : base_name(function->file);
}

static void tell_apart(const struct model *model, char **titles, const uint32_t *namesakes,
                       size_t count, enum qualifier qualifier)
{
    const char *first = place_of(&model->functions[namesakes[0]], qualifier);
    bool differs = false;

    for (size_t i = 1; i < count; i++)
        differs |= strcmp(first, place_of(&model->functions[namesakes[i]], qualifier)) != 0;
    for (size_t i = 0; i < count; i++) {
        char **title = &titles[namesakes[i]];
        const char *place = place_of(&model->functions[namesakes[i]], qualifier);
        if (qualifier == BY_NUMBER && i > 0)
            *title = format_string("%s #%zu", *title, i + 1);
        else if (qualifier != BY_NUMBER && differs && place[0])
            *title = format_string("%s [%s]", *title, printable_copy(place, SIZE_MAX));
    }
}

char **distinct_names(const struct model *model, enum name_form form)
{
    char **titles = allocate(model->function_count, sizeof *titles);
    uint32_t *seen = allocate(model->function_count, sizeof *seen);
    size_t count = 0;

    for (uint32_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        titles[i] = printable_copy(form == AS_TITLE  ? function_title(model, function)
                                   : form == AS_NAME ? function->name
                                                     : function->source_name,
                                   SIZE_MAX);
        if (has_run(function))
            seen[count++] = i;
    }
    for (enum qualifier qualifier = 0; qualifier < QUALIFIERS; qualifier++) {
        qsort_r(seen, count, sizeof *seen, compare_titles, titles);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && strcmp(titles[seen[first]], titles[seen[end]]) == 0)
                end++;
            tell_apart(model, titles, &seen[first], end - first, qualifier);
        }
    }
    free(seen);
    return titles;
}
