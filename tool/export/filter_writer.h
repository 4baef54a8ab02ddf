/* `arctally report --write-filter`: a filter for the tiny functions that are called most. */
#ifndef ARCTALLY_TOOL_EXPORT_FILTER_WRITER_H
#define ARCTALLY_TOOL_EXPORT_FILTER_WRITER_H

#include "tool/util/options.h"
#include "tool/view/report.h"

struct filter_options {
    const char *path; /* NULL if no filter is wanted */
    size_t min_calls, max_bytes;
    bool has_min_calls, has_max_bytes;
};

/* Chooses among the report's rows, and says what the filter removes, in the file `summary` or, if
   that is NULL, on standard output. Returns the exit status. */
int write_filter(const struct report *report, const struct filter_options *options,
                 const char *summary);

#endif
