/* From addresses to source functions: joins clones, names imports, and works out the calls that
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
    KIND_RUNTIME,
};

struct source_function {
    uint64_t identity; /* from function_identity, as it was first found */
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
};

/* What a row of the tally's arcs came to. Each is a function's index, or NO_INDEX. */
struct arc_use {
    uint32_t callee;  /* the function that it calls */
    uint32_t entered; /* the function whose entry counter has counted it too */
};

struct call_graph {
    struct tally *tally;
    struct table functions; /* struct source_function */
    struct table calls;     /* struct call; a pair of functions can come more than once */
    struct table keys;
    struct arc_use *arc_uses; /* only if the tally keeps counts by thread */
    /* The function whose entries fall furthest short of the calls made to it, and by how much. */
    uint32_t most_overcalled;
    uint64_t shortfall;
};

/* Lives in the tally's zone; returns false if that ran out. */
bool call_graph_build(struct call_graph *graph, struct tally *tally);

/* The one definition of which function is which: its module's build, and its address or else the
   name that it goes by. It is the same in every process and release, and flat logs store it. */
uint64_t function_identity(const struct tally *tally, uint64_t place, const char *name);

/* Adds the instrumented functions that never ran. */
void call_graph_add_uncalled(struct call_graph *graph);

/* The index of the function that holds `place`, added if need be; OUTSIDE if memory ran out. */
uint32_t call_graph_function(struct call_graph *graph, uint64_t place);

static inline struct source_function *graph_function(const struct call_graph *graph, size_t index)
{
    return table_at(&graph->functions, index);
}

#endif
