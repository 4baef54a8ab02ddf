/* What is measured. Views and exports go through the table of figures, so a new metric needs its
   entries there and code that fills it in, and nothing else. */
#ifndef ARCTALLY_TOOL_MODEL_METRICS_H
#define ARCTALLY_TOOL_MODEL_METRICS_H

#include <stdbool.h>
#include <stdint.h>

/* JSON and CSV have them in this order. A metric that stacks carry has two. */
enum figure {
    CALL_COUNT,
    SELF_TIME,
    TOTAL_TIME,
    INSTRUCTIONS,
    SELF_WAIT,
    TOTAL_WAIT,
    SELF_SYSCALLS,
    TOTAL_SYSCALLS,
    TOTAL_INSTRUCTIONS,
    LIBRARY_WORK,
    TOTAL_LIBRARY_WORK,
    SELF_ALLOCATIONS,
    TOTAL_ALLOCATIONS,
    SELF_ALLOCATED,
    TOTAL_ALLOCATED,
    SELF_TEMPORARIES,
    TOTAL_TEMPORARIES,
    SELF_PEAK,
    TOTAL_PEAK,
    SELF_LEAKED,
    TOTAL_LEAKED,
    FIGURES
};

enum reach {
    AT_TOP,   /* sampled, while the function was the innermost */
    ON_STACK, /* sampled, while it was anywhere on the stack */
    ON_ARCS,  /* counted, for each caller and callee */
    IN_CODE,  /* counted, in the function's own code; only blocks mode has these */
    IN_CALLS, /* that, with what the functions that it called did for it */
};

enum unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES };

struct figure_kind {
    const char *name;   /* in headings, and for --sort */
    const char *brief;  /* where a heading adds to it */
    const char *metric; /* in exports */
    enum unit unit;
    enum reach reach;
    enum figure own;     /* the metric's figure that adds up over functions */
    bool is_optional;    /* only some profiles have it */
    bool is_for_exports; /* tables leave it out */
    /* It comes from a weighed sample of the calls of a library. At the top it is charged to the
       nearest of the program's own functions. */
    bool is_metered;
    bool is_exact_in_sum;                          /* for all that a thread does in a region */
    bool is_with_code;                             /* tables have it beside the instructions */
    const char *key;                               /* in JSON and CSV */
    const char *samples_key, *arc_key, *whole_key; /* in JSON; NULL where it is not written */
};

extern const struct figure_kind figure_kinds[FIGURES];
extern const char *const unit_names[]; /* as pprof has them */

struct amount {
    uint64_t value;
    uint64_t samples; /* those that it rests on; 0 if it is exact */
};

enum grain { OF_LINE, OF_FUNCTION, GRAINS };

struct figures {
    struct amount of[FIGURES];
    /* For the counted ones: false where only samples saw it. In a whole profile's figures, also
       whether it has an optional one. */
    bool is_counted[FIGURES];
    bool has_shared_callees;  /* so its total instructions are an estimate */
    bool lacks_plain_callers; /* as a plain function's calls do, since only callers count them */
    uint64_t
        estimated_ns; /* of the total time: what was shared out among tail calls by their counts */
    /* Of its own library work, from the sampling of stacks; a function's lines may make up for each
     * other. */
    float work_variances[GRAINS];
};

static inline void add_amount(struct amount *sum, struct amount more)
{
    sum->value += more.value;
    sum->samples += more.samples;
}

static inline bool is_sampled(enum figure figure)
{
    return figure_kinds[figure].reach == AT_TOP || figure_kinds[figure].reach == ON_STACK;
}

static inline bool is_of_heap(enum figure figure)
{
    return figure_kinds[figure].is_metered && !figure_kinds[figure].is_with_code;
}

/* The group of columns that it stands in. */
static inline enum reach reach_in_tables(enum figure figure)
{
    enum reach reach = figure_kinds[figure].reach;
    return !figure_kinds[figure].is_with_code ? reach : reach == AT_TOP ? IN_CODE : IN_CALLS;
}

/* What a verdict on `metric` goes by. `measured` has the figures that all its profiles have. */
static inline uint64_t judged_amount(const struct figures *figures, enum figure metric,
                                     const struct figures *measured)
{
    bool adds = metric == INSTRUCTIONS && measured->is_counted[LIBRARY_WORK];
    return figures->of[metric].value + (adds ? figures->of[LIBRARY_WORK].value : 0);
}

static inline bool is_known(const struct figures *figures, enum figure figure)
{
    return is_sampled(figure) || figures->is_counted[figure];
}

/* Whether output has the figure at all, given those of the whole profile. */
static inline bool is_measured(const struct figures *whole, enum figure figure)
{
    return !figure_kinds[figure].is_optional || whole->is_counted[figure];
}

/* An estimate of less than a hundredth of the total time does not show in it. */
static inline bool is_estimated(const struct figures *figures)
{
    return figures->estimated_ns > figures->of[TOTAL_TIME].value / 100;
}

static inline struct figures figures_of_calls(uint64_t calls)
{
    return (struct figures){.of[CALL_COUNT].value = calls, .is_counted[CALL_COUNT] = true};
}

static inline struct figures figures_of_instructions(uint64_t instructions)
{
    return (struct figures){.of[INSTRUCTIONS].value = instructions,
                            .is_counted[INSTRUCTIONS] = true};
}

static inline bool is_in_tables(const struct figures *whole, enum figure figure)
{
    return is_measured(whole, figure) && !figure_kinds[figure].is_for_exports;
}

/* The figure that tables show in place of one that is for exports. */
static inline enum figure figure_for_tables(enum figure figure)
{
    return figure_kinds[figure].is_for_exports ? figure + 1 : figure;
}

/* Of samples that ended in one function. `own` is their metric's figure at the top. */
struct figures figures_of_samples(enum figure own, struct amount amount);
void add_figures(struct figures *sum, const struct figures *more);
/* Adds only the figures of one reach. */
void add_reach(struct figures *sum, const struct figures *more, enum reach reach);
/* Adds those at the top that are metered, or those that are not. */
void add_top(struct figures *sum, const struct figures *more, bool is_metered);
/* Adds what `more` has at the top to what `sum` has on the stack. */
void add_top_to_stack(struct figures *sum, const struct figures *more);

/* For figures that take in all that some threads did in some regions. */
void drop_samples_of_exact_sums(struct figures *figures);

bool has_reach(const struct figures *figures, enum reach reach);
bool was_seen(const struct figures *figures);

/* The greater comes first: by `figure`, then by instructions, by calls, and by total time. */
int compare_figures(const struct figures *a, const struct figures *b, enum figure figure);

#endif
