/* `arctally report --write-filter`: a filter for the tiny functions that are called most. */
#ifndef ARCTALLY_TOOL_EXPORT_FILTER_WRITER_H
#define ARCTALLY_TOOL_EXPORT_FILTER_WRITER_H

#include "tool/view/report.h"

struct filter_options {
    const char *path; /* NULL if no filter is wanted */
    size_t min_calls, max_bytes;
    bool has_min_calls, has_max_bytes;
};

/* Chooses among the report's rows. Returns two lines that say what the filter removes, and what to
   do next. */
const char *write_filter(FILE *out, const struct report *report,
                         const struct filter_options *options);

#endif
