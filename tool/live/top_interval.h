/* What happened between two readings, as the rows and lines that `top` shows. */
#ifndef ARCTALLY_TOOL_LIVE_TOP_INTERVAL_H
#define ARCTALLY_TOOL_LIVE_TOP_INTERVAL_H

#include "tool/util/destination.h"
#include "top_reading.h"

enum top_order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_RATE,
    ORDER_CALLS,
    ORDER_NAME,
    ORDER_WAIT,
    ORDER_LEAKED,
    ORDER_SYSCALLS
};
/* Ends with NULL. */
extern const char *const top_order_names[];
/* What each goes by, in the interval. The order by name has none of its own. */
extern const enum figure top_order_figures[];

struct interval_row {
    const struct function_totals *totals;
    struct figures gain;
};

/* Starts zeroed. */
struct interval {
    struct reading *reading;   /* the later one */
    struct interval_row *rows; /* every function seen so far */
    size_t row_count;
    uint64_t nanoseconds; /* 0 if there is nothing to compare the reading with */
    bool was_reset;
    enum top_order order; /* of the rows */
    struct figures whole;
};

/* Makes it the interval from its last reading to this one, which it takes over. */
void interval_advance(struct interval *interval, struct reading *reading);
void interval_sort(struct interval *interval, enum top_order order);

/* The state and the sums, in two lines, and a third that is a warning or empty. */
enum { SUMMARY_LINES = 3 };
void print_interval_summary(const struct destination *destination, const struct interval *interval);
/* A line of headings, and the rows. */
void print_interval_rows(const struct destination *destination, const struct interval *interval,
                         size_t first, size_t count);

#endif
