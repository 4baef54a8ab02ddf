/* A profile's figures as the HTML page needs them, so that it can filter them itself: each is a row
   of one origin, which is a thread in a region, or a region in a span of snapshots. */
#ifndef ARCTALLY_TOOL_PAGE_ROWS_H
#define ARCTALLY_TOOL_PAGE_ROWS_H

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
enum { PAGE_CPUS = FIGURES, PAGE_STATED_TOTALS, PAGE_EXECUTIONS, PAGE_METRICS };

struct page_row {
    uint32_t origin, subject;
    uint32_t cause; /* for a wait, the index of its struct page_cause */
    uint32_t owner; /* if the figure has_owners, the node that it is charged to */
    uint64_t value, samples;
};

/* All of these end in a library, so each is charged to a line of the program's own code. */
static inline bool has_owners(enum figure figure)
{
    return figure_kinds[figure].reach == AT_TOP && figure != SELF_TIME;
}

/* Whether the page has a figure as a metric. */
static inline bool is_page_metric(const struct model *model, enum figure figure)
{
    return figure_kinds[figure].own == figure &&
           (!figure_kinds[figure].is_metered || is_measured(&model->whole, figure));
}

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
    const struct model *model;
    uint32_t *of_node;    /* by the model's nodes */
    uint32_t *first_node; /* of the model's, by the tally's frames; one more ends the last */
    struct table origins, causes, nodes, arcs, lines, rows[PAGE_METRICS];
    struct page_stacks stacks[FIGURES];
    uint32_t snapshots_in_span;
    const struct waits *waits; /* NULL if the profile has none */
};

/* The model has lines and arcs, and its profile a breakdown. */
struct page_rows collect_page_rows(const struct model *model, struct page_functions *functions);

/* The origin of one of the tally's threads. */
uint32_t page_origin_of(struct page_rows *page, uint32_t thread);

struct frame_part {
    uint32_t node; /* the model's */
    struct page_row row;
};

/* Fills a LIST of struct frame_part with what a share of a frame adds to the rows of its figure.
   There are several if ways by tail calls part the frame among several nodes. */
void list_frame_parts(struct page_rows *page, uint32_t origin, const struct share *share,
                      struct table *parts);

#endif
