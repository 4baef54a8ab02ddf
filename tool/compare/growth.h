/* Which functions and lines do work that grows faster than the input. */
#ifndef ARCTALLY_TOOL_COMPARE_GROWTH_H
#define ARCTALLY_TOOL_COMPARE_GROWTH_H

#include "tool/model/model.h"

enum { FEWEST_SIZES = 3, MOST_SIZES = 32 };

/* The work of a function, a line or the whole, at each of a series' sizes. */
struct curve {
    uint64_t key;
    const char *name, *title; /* of the function, for JSON and for tables; NULL for the whole */
    const char *file;
    uint32_t line;
    double work[MOST_SIZES];
    double doubts[MOST_SIZES]; /* of the library work in that, where it is an estimate */
    double exponent;           /* NaN if its work fits none */
};

/* Runs of one thing on inputs of several sizes. */
struct series {
    const char *name;
    enum figure metric;
    size_t count;
    double sizes[MOST_SIZES]; /* ascending */
    struct curve whole;
    struct table functions, lines; /* struct curve */
    double limit;                  /* an exponent above this is too steep */
};

struct series series_in(struct zone *zone, const char *name, enum figure metric);
/* The model has to have lines. Its figures are of that many iterations. Only the selected
   functions and their lines get curves, and the whole takes in all. */
void series_add(struct series *series, double size, const struct model *model,
                const bool *is_selected, uint64_t iterations);
/* Keeps only the functions and lines that are too steep, the busiest first. A `limit` of 0 stands
   for one that n log n stays under at sizes in these ratios. What is kept moves to `zone`. */
void series_judge(struct series *series, double limit, struct zone *zone);

#endif
