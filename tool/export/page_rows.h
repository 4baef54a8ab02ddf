/* A profile's figures as the HTML page needs them, so that it can filter them itself: each is a row
   of one origin, which is a thread in a region, or a region in a span of snapshots. */
#ifndef ARCTALLY_TOOL_EXPORT_PAGE_ROWS_H
#define ARCTALLY_TOOL_EXPORT_PAGE_ROWS_H

#include "page_functions.h"
#include "tool/findings/waits.h"

/* A line of a function on a stack. Number 0 is above all others. */
struct page_node {
    uint32_t parent, function, line, is_inlined;
    uint32_t estimates; /* of its time, with the bits of struct counted_node */
};

/* One with no calls leads to a function that is inlined in its caller. */
struct page_arc {
    uint32_t caller, callee, line;
};

struct page_line {
    uint32_t function, line;
    uint64_t executions; /* in the whole profile */
};

struct page_origin {
    uint64_t key;
    const struct total_thread *thread;
    uint32_t span;
};

/* A cause stands twice if both idle and busy threads waited for it. */
struct page_cause {
    uint64_t id;
    uint64_t wait; /* its index in the waits + 1; 0 for a holder */
};

/* There are rows for each metric's own figure, and for these. A row's subject is a node, an arc or
   a line, as the figure's reach has it; or else a CPU, a function, or a line. */
enum { PAGE_CPUS = FIGURES, PAGE_FLAT_TOTALS, PAGE_EXECUTIONS, PAGE_METRICS };

struct page_row {
    uint32_t origin, subject;
    uint32_t cause,
        waiter; /* for a wait: the index of its struct page_cause, and the node that names it */
    uint64_t value, samples;
};

/* A node's own part of a figure that is counted without stacks. */
struct page_stack_row {
    uint32_t origin, subject;
    uint64_t value;
    uint64_t estimates; /* as struct counted_node has them */
};

/* Estimates do not add up, so the whole profile has its own, which are those of the reports. With
   one origin, it has no others. */
struct page_stacks {
    struct table whole, by_origin; /* struct page_stack_row */
};

static inline bool has_counted_stacks(enum figure figure)
{
    return figure == CALL_COUNT || figure == INSTRUCTIONS;
}

struct page_rows {
    struct table origins, causes, nodes, arcs, lines, rows[PAGE_METRICS];
    struct page_stacks stacks[FIGURES];
    uint32_t snapshots_in_span;
    const struct waits *waits; /* NULL if the profile has none */
};

/* The model has lines and arcs, and its profile a breakdown. */
struct page_rows collect_page_rows(const struct model *model, struct page_functions *functions);

#endif
