#include "display_names.h"

#include "tool/util/compare.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

enum qualifier { BY_MODULE, BY_FILE, BY_NUMBER, QUALIFIERS };

char *printable_copy(const char *text, size_t width)
{
    char *copy = NULL;
    size_t size = 0;
    FILE *stream = checked(open_memstream(&copy, &size));

    write_fitted(stream, text, width);
    return checked(fclose(stream) == 0 ? copy : NULL);
}

static int compare_labels(const void *left, const void *right, void *labels)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = strcmp(((char **)labels)[a], ((char **)labels)[b]);
    return order ? order : compare_descending(b, a);
}

static const char *place_of(const struct function *function, enum qualifier qualifier)
{
    return qualifier == BY_MODULE ? function->module : base_name(function->file);
}

static void tell_apart(const struct model *model, char **labels, const uint32_t *namesakes,
                       size_t count, enum qualifier qualifier)
{
    const char *first = place_of(&model->functions[namesakes[0]], qualifier);
    bool differs = false;

    for (size_t i = 1; i < count; i++)
        differs |= strcmp(first, place_of(&model->functions[namesakes[i]], qualifier)) != 0;
    for (size_t i = 0; i < count; i++) {
        char **label = &labels[namesakes[i]];
        const char *place = place_of(&model->functions[namesakes[i]], qualifier);
        if (qualifier == BY_NUMBER && i > 0)
            *label = format_string("%s #%zu", *label, i + 1);
        else if (qualifier != BY_NUMBER && differs && place[0])
            *label = format_string("%s [%s]", *label, printable_copy(place, SIZE_MAX));
    }
}

char **function_labels(const struct model *model)
{
    char **labels = allocate(model->function_count, sizeof *labels);
    uint32_t *seen = allocate(model->function_count, sizeof *seen);
    size_t count = 0;

    for (uint32_t i = 0; i < model->function_count; i++) {
        labels[i] = printable_copy(model->functions[i].name, SIZE_MAX);
        if (was_seen(&model->functions[i].figures))
            seen[count++] = i;
    }
    for (enum qualifier qualifier = 0; qualifier < QUALIFIERS; qualifier++) {
        qsort_r(seen, count, sizeof *seen, compare_labels, labels);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && strcmp(labels[seen[first]], labels[seen[end]]) == 0)
                end++;
            tell_apart(model, labels, &seen[first], end - first, qualifier);
        }
    }
    free(seen);
    return labels;
}
