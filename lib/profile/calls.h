/* From addresses to source functions: folds clones, names imports, and works out the calls that
   came from plain code. */
#ifndef ARCTALLY_LIB_PROFILE_CALLS_H
#define ARCTALLY_LIB_PROFILE_CALLS_H

#include "tally.h"

enum function_kind {
    KIND_CODE,
    KIND_MODULE_REST, /* all the code of a module that has no symbol */
    KIND_OUTSIDE,
    KIND_UNKNOWN,
    KIND_CUT_OFF,
    KIND_UNSAMPLED,
};

struct source_function {
    uint64_t place;
    const char *symbol;                  /* "" if it has none */
    const struct module_function *range; /* the one that stands for it, or NULL */
    enum function_kind kind;
    bool is_named_by_import;
};

/* The index of <outside> among the functions. */
enum { OUTSIDE = 0 };

struct call {
    uint32_t caller, callee;
    uint64_t site; /* a place; 0 for a call from <outside> */
    uint64_t count;
    uint32_t thread;
};

struct call_graph {
    struct tally *tally;
    struct table functions; /* struct source_function */
    struct table calls;     /* struct call; a pair of functions can come more than once */
    struct table keys;
    /* The function whose entries fall furthest short of the calls made to it, and by how much. */
    uint32_t most_overcalled;
    uint64_t shortfall;
};

/* Lives in the tally's region; returns false if that ran out. */
bool call_graph_build(struct call_graph *graph, struct tally *tally);

/* The index of the function that holds `place`, added if need be; OUTSIDE if memory ran out. */
uint32_t call_graph_function(struct call_graph *graph, uint64_t place);

static inline struct source_function *graph_function(const struct call_graph *graph, size_t index)
{
    return table_at(&graph->functions, index);
}

#endif
