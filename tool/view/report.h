/* The rows of `arctally report`, and its output formats. */
#ifndef ARCTALLY_TOOL_VIEW_REPORT_H
#define ARCTALLY_TOOL_VIEW_REPORT_H

#include "heap_views.h"
#include "slow_views.h"
#include "syscall_report.h"
#include "tool/model/groups.h"
#include "tool/util/destination.h"
#include "wait_views.h"

struct report {
    const struct model *model;
    enum grouping grouping;
    bool lists_uncalled, chooses_threads;
    bool is_by_syscalls;
    bool is_by_self_time;       /* and unfiltered, so that its first rows are the largest */
    const struct group *groups; /* none if the grouping is by function */
    size_t group_count, groups_left_out;
    const struct function **rows;
    size_t row_count;
    size_t limit, rows_left_out;
    struct syscall_report syscalls;
    struct slow_report slow; /* its model is NULL without --slow */
    struct heap_report heap;
    const struct waits *waits;       /* NULL without --wall */
    const struct waits *whole_waits; /* for JSON, which has each object once */
};

void write_report_table(const struct destination *destination, const struct report *report);
void write_report_json(const struct destination *destination, const struct report *report);
void write_report_csv(const struct destination *destination, const struct report *report);

#endif
