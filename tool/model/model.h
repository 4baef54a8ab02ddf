/* What reports show. A function is a piece of source. A location is an address, with the functions
   whose code is there. A stack node is one function on a stack of locations that was sampled. */
#ifndef ARCTALLY_TOOL_MODEL_MODEL_H
#define ARCTALLY_TOOL_MODEL_MODEL_H

#include "metrics.h"
#include "tool/input/profile.h"
#include "tool/util/numbers.h"

struct function {
    uint64_t identity;
    uint64_t place; /* of its code; the address is 0 if it has none of its own */
    const char *name, *symbol, *module, *file;
    const char *source_name; /* `name` as a programmer would write it, which tables show */
    const char *path;        /* of its file, whole where debug data gives it */
    uint32_t line;
    uint32_t last_line; /* 0 if it is not known */
    enum function_kind kind;
    bool is_instrumented; /* for inlined code, the function that holds it is */
    bool is_std;
    bool is_named_by_compiler;      /* as a lambda or an OpenMP region is */
    bool is_folded;                 /* its time goes to its callers, and calls to it are left out */
    bool is_inlined, has_real_copy; /* in what ran */
    bool holds_counts; /* calls or blocks were counted in it, so an inlined function is known to
                          have run */
    struct figures figures;
};

/* A line of a function. */
struct position {
    uint32_t function;
    uint32_t line; /* or 0 */
    const char *path;
    uint32_t inner_lines; /* how many are inlined into it there, whether they are shown or not */
};

/* The real function's position comes first, and then one for each function inlined there. */
struct location {
    uint64_t place;
    uint32_t first_position, position_count;
};

/* Its self time is the callee's, when called from this caller. An arc from <outside> repeats the
   time of the sampled arcs from the plain functions that it stands for. */
struct arc {
    uint32_t caller, callee;
    uint64_t calls;
    bool is_counted, has_instructions, has_shared_callees;
    struct figures
        *more; /* the rest of its figures; NULL for most of the arcs of a large program */
};

static inline struct figures figures_of_arc(const struct arc *arc)
{
    struct figures figures = arc->more ? *arc->more : (struct figures){0};

    figures.of[CALL_COUNT].value = arc->calls;
    figures.is_counted[CALL_COUNT] = arc->is_counted;
    figures.is_counted[TOTAL_INSTRUCTIONS] |= arc->has_instructions;
    figures.has_shared_callees = arc->has_shared_callees;
    return figures;
}

/* The address of a copy, which lasts to the end of the block. */
#define ARC_FIGURES(arc) ((const struct figures[]){figures_of_arc(arc)})

/* A parent precedes its children. */
struct stack_node {
    uint32_t parent; /* or NO_INDEX */
    uint32_t function;
    uint32_t first_child, next_sibling;
    uint32_t frame; /* the row of the tally that it stands for, or leads to by tail calls */
    uint32_t line;  /* or 0 */
    const char *path;
    /* The nearest node from here up that is of the program's own code; failing that, of any
       instrumented code; or this one. */
    uint32_t owner;
    bool is_inlined;         /* into its parent */
    bool is_folded;          /* its function and line are those of the caller it was folded into */
    bool has_estimated_step; /* from its parent, as one of several ways by tail calls */
    bool is_guessed;         /* only some of those ways have its function */
    uint8_t
        copy; /* from 1, if it is the innermost node of its frame on one of those ways; else 0 */
    struct figures figures;
};

/* How often a line ran. */
struct executions {
    uint64_t count;
    bool is_counted; /* false if no counted code belongs to it */
};

static inline void add_executions(struct executions *sum, struct executions more)
{
    sum->count += more.count;
    sum->is_counted |= more.is_counted;
}

/* In blocks mode, a line of one copy of a function. A parent precedes its children. */
struct code_node {
    uint32_t parent; /* the line that it is inlined at, or NO_INDEX */
    struct position position;
    uint64_t instructions; /* its own */
    struct executions executions;
};

/* The instructions that a flow stands for, in one node. */
struct code_stretch {
    uint64_t place, runs;
    const struct arctally_stretch_record *record;
    const struct position *position; /* the innermost at its place; NULL without debug data */
    uint32_t node;
    uint32_t heading; /* the node of the line that names the function, if that runs with it */
};

/* Which inlined functions are frames. The others count as the function that holds them. */
enum inlining { INLINED_NONE, INLINED_BUT_STD, INLINED_ALL };

/* How a model shows its profile. Zeroed, it has all the real functions, and reads no debug data. */
struct model_scope {
    enum inlining inlining;
    bool has_lines;           /* even with no inlined functions, and those of calls too */
    bool keeps_inlined_apart; /* from a function's real copy */
    bool folds_std;
    bool has_unrun_code; /* in blocks mode */
    bool omits_arcs;     /* they are most of the work */
};

/* The self time of one of the model's stack nodes. */
struct node_time {
    uint32_t node;
    struct amount time;
};

/* It lives in its profile's zone. */
struct model {
    struct profile *profile;
    struct model_scope scope;
    struct function *functions; /* the call graph's come first, at the same indexes */
    size_t function_count;
    struct table locations; /* struct location, by place: only those that debug data knows */
    struct table positions; /* struct position */
    struct table arcs;      /* struct arc */
    struct stack_node *nodes;
    size_t node_count;
    /* The innermost node of each of the tally's frames, on the likeliest way by tail calls. */
    uint32_t *node_of_frame;
    struct table whole_times;      /* struct node_time, if the profile has whole_times */
    struct table code;             /* struct code_node */
    struct table stretches;        /* struct code_stretch */
    struct table instruction_tree; /* struct call_node; empty without instructions */
    uint64_t opaque_runs;          /* of asm statements and rep instructions */
    struct figures whole;          /* of the profile; a total here equals its metric's own figure */
    uint64_t unsampled_ns;
};

static inline struct zone *model_zone(const struct model *model)
{
    return profile_zone(model->profile);
}

static inline const struct function *function_of_node(const struct model *model, size_t node)
{
    return &model->functions[model->nodes[node].function];
}

/* The figure at the top that a frame's samples add to. */
static inline enum figure figure_of_frame(const struct total_frame *frame)
{
    static const enum figure figures[FRAME_USES] = {
        SELF_TIME,      SELF_WAIT,        SELF_SYSCALLS, LIBRARY_WORK, SELF_ALLOCATIONS,
        SELF_ALLOCATED, SELF_TEMPORARIES, SELF_PEAK,     SELF_LEAKED};
    return figures[frame->use < FRAME_USES ? frame->use : FRAME_OF_CPU];
}

/* What a share of a frame comes to, in that figure. */
static inline struct amount amount_of(const struct total_frame *frame, const struct share *share)
{
    if (is_level(frame->use) && !share->count)
        return (struct amount){0};
    return frame->use == FRAME_OF_SYSCALL ? (struct amount){share->samples, 0}
                                          : (struct amount){share->count, share->samples};
}

static inline struct amount whole_amount_of(const struct total_frame *frame)
{
    return amount_of(frame,
                     &(struct share){.count = frame->nanoseconds, .samples = frame->samples});
}

/* One thread's share of `part`, which is some of the frame's amount. */
static inline struct amount share_of(struct amount part, const struct total_frame *frame,
                                     const struct share *share)
{
    struct amount own = amount_of(frame, share), whole = whole_amount_of(frame);
    return (struct amount){in_proportion(own.value, part.value, whole.value),
                           in_proportion(own.samples, part.samples, whole.samples)};
}

static inline struct position position_of_node(const struct stack_node *node)
{
    return (struct position){node->function, node->line, node->path, 0};
}

static inline bool is_own_function(const struct function *function)
{
    return function->is_instrumented && !function->is_std;
}

static inline bool has_run(const struct function *function)
{
    return was_seen(&function->figures) || (function->is_inlined && function->holds_counts);
}

/* For a selection that leaves no function out. */
const bool *all_selected(const struct model *model);

/* What users call a metric, given its own figure. */
static inline const char *metric_name(enum figure metric)
{
    return metric == SELF_TIME ? "time" : figure_kinds[metric].name;
}

/* Formats that are about time and calls add each of these beside them. */
static inline bool is_optional_count(const struct figures *whole, enum figure figure)
{
    return figure_kinds[figure].is_optional && figure_kinds[figure].unit != UNIT_NANOSECONDS &&
           whole->is_counted[figure];
}

/* What follows the name of a function that was inlined; else "". */
const char *inlined_mark(const struct function *function);
/* Its source name with that mark. */
const char *function_title(const struct model *model, const struct function *function);

/* Its source name, shortened to stand in a sentence. */
const char *short_name(const struct model *model, const struct function *function);
/* As in "parser.c:12". */
const char *line_name(const char *path, uint32_t line);

/* Whether calls to a function of the call graph are within the model's scope. */
static inline bool shows_calls_to(const struct model *model, uint32_t function)
{
    return !model->scope.folds_std || !model->functions[function].is_folded;
}

/* Given each node's group, or NO_INDEX, adds the nodes' figures to those of their groups. A group
   that is on a stack several times counts once. The groups' figures are `stride` bytes apart. */
void add_stack_figures(const struct model *model, const uint32_t *groups, size_t group_count,
                       struct figures *first, size_t stride);

/* The same, for a table of `type`, which has a member `figures`. */
#define ADD_STACK_FIGURES(model, groups, table, type)                                              \
    add_stack_figures(model, groups, (table)->count,                                               \
                      (table)->count ? &((type *)(table)->records)->figures : NULL, sizeof(type))

#endif
