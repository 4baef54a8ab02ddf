/* `report --heap`. */
#ifndef ARCTALLY_TOOL_VIEW_HEAP_VIEWS_H
#define ARCTALLY_TOOL_VIEW_HEAP_VIEWS_H

#include "tool/findings/heap.h"
#include "tool/util/destination.h"
#include "tool/util/json.h"

struct heap_report {
    const struct model *model; /* NULL without --heap */
    struct table lines;        /* from allocating_lines */
    size_t limit;
};

/* One sentence: who held the peak, or for a part of a run, whose live bytes have grown. */
const char *heap_answer(const struct heap_report *report);
void print_heap(const struct destination *destination, const struct heap_report *report);
void write_heap_json(struct json *json, const struct heap_report *report);

#endif
