/* The figures that reports show: calls and measured time for each function and arc. */
#ifndef ARCTALLY_TOOL_MODEL_MODEL_H
#define ARCTALLY_TOOL_MODEL_MODEL_H

#include "tool/input/profile.h"

struct span {
    uint64_t nanoseconds, samples;
};

struct figures {
    uint64_t calls;
    bool has_calls; /* false where only samples saw it */
    struct span self, total;
};

struct function {
    const char *name, *module, *file;
    uint32_t line;
    enum function_kind kind;
    bool is_instrumented;
    bool is_folded; /* its time goes to its callers, and calls to it are left out */
    struct figures figures;
};

/* Its self time is the callee's, when called from this caller. An arc from <outside> repeats the
   time of the sampled arcs from the plain functions that it stands for. */
struct arc {
    uint32_t caller, callee;
    struct figures figures;
};

/* A node of the tree of sampled stacks. A parent precedes its children. */
struct stack_node {
    uint32_t parent; /* or NO_INDEX */
    uint32_t function;
    uint32_t first_child, next_sibling;
    struct span self, total;
    bool is_folded; /* `function` is that of the caller it was folded into */
};

/* What part of a profile a model shows. Zeroed, it shows everything. */
struct model_scope {
    const bool *threads; /* indexed like the tally's; NULL for all */
    bool folds_std;
    bool omits_arcs; /* they are most of the work */
};

struct model {
    struct profile *profile;
    struct model_scope scope;
    struct function *functions; /* indexed like the call graph's */
    size_t function_count;
    struct table arcs;        /* struct arc */
    struct stack_node *nodes; /* indexed like the tally's frames */
    size_t node_count;
    struct span cpu;
    uint64_t calls, unsampled_ns;
};

struct model *model_build(struct profile *profile);
struct model *model_build_scoped(struct profile *profile, struct model_scope scope);

/* Whether one of the call graph's calls is within the model's scope. */
bool model_has_call(const struct model *model, const struct call *call);

static inline void add_span(struct span *sum, struct span more)
{
    sum->nanoseconds += more.nanoseconds;
    sum->samples += more.samples;
}

static inline void add_figures(struct figures *sum, const struct figures *more)
{
    sum->calls += more->calls;
    sum->has_calls |= more->has_calls;
    add_span(&sum->self, more->self);
    add_span(&sum->total, more->total);
}

static inline bool was_seen(const struct figures *figures)
{
    return figures->calls || figures->total.nanoseconds;
}

/* Given each node's group, or NO_INDEX, returns the time for which each group was on the stack. A
   group that is on a stack several times counts once. */
struct span *inclusive_time(const struct model *model, const uint32_t *groups, size_t group_count);

#endif
