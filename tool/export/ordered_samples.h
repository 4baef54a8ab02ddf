/* Weighted stacks in the order of their stamps, which add up to each stack's figure exactly. */
#ifndef ARCTALLY_TOOL_EXPORT_ORDERED_SAMPLES_H
#define ARCTALLY_TOOL_EXPORT_ORDERED_SAMPLES_H

#include "export.h"
#include "tool/model/call_tree.h"

struct weighted_sample {
    uint64_t weight;
    size_t node; /* of the call tree */
};

struct sample_series {
    const char *name;
    struct table samples; /* struct weighted_sample */
};

/* One thread follows another, and what no stamp accounts for comes last, with a sample for each
   stack. If the request parts threads, each of those is a series; else all are one. Returns a LIST
   of struct sample_series, which has at least one. */
struct table ordered_samples(const struct export_request *request, const struct call_tree *tree);

#endif
