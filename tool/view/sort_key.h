/* The values of --sort: each figure, and the name. */
#ifndef ARCTALLY_TOOL_VIEW_SORT_KEY_H
#define ARCTALLY_TOOL_VIEW_SORT_KEY_H

#include "tool/model/metrics.h"
#include "tool/util/options.h"

#define BY_NAME FIGURES

static inline void set_sort_key(const struct setting *setting)
{
    const char *names[FIGURES + 2] = {0};
    enum figure keys[FIGURES + 1] = {0};
    size_t count = 0;

    for (enum reach reach = 0; reach < REACHES; reach++)
        for (enum figure figure = 0; figure < FIGURES; figure++)
            if (figure_kinds[figure].reach == reach && !figure_kinds[figure].is_for_exports) {
                names[count] = figure_kinds[figure].name;
                keys[count++] = figure;
            }
    names[count] = "name";
    keys[count] = BY_NAME;
    *(enum figure *)setting->member =
        keys[parse_choice(setting->state, "--sort", setting->value, names)];
}

#endif
