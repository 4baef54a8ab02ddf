/* `report --slow`, and what `graph` says of a function's single calls. */
#ifndef ARCTALLY_TOOL_VIEW_SLOW_VIEWS_H
#define ARCTALLY_TOOL_VIEW_SLOW_VIEWS_H

#include "tool/findings/slow_calls.h"
#include "tool/util/destination.h"
#include "tool/util/json.h"

struct slow_report {
    const struct model *model;
    struct table calls, leaders; /* from find_single_calls and leading_calls */
    size_t limit;
};

/* The sentence that the report leads with. */
const char *slow_answer(const struct slow_report *report);
void print_slow_calls(const struct destination *destination, const struct slow_report *report);
/* `ids` has each function's, or NO_INDEX if the report leaves it out. */
void write_slow_calls_json(struct json *json, const struct slow_report *report,
                           const uint32_t *ids);

/* The longest of a function's calls, and the percentiles that they tell. It prints nothing if none
   has lasted for two samples. */
void print_longest_calls(const struct destination *destination, const struct model *model,
                         const struct table *calls, uint32_t function);

#endif
