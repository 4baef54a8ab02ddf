/* The figures of one function or one file, shared out among its source lines. */
#ifndef ARCTALLY_ANNOTATION_H
#define ARCTALLY_ANNOTATION_H

#include "model.h"

struct annotated_line {
    uint64_t number;        /* 0 for what has no line in the file */
    struct figures figures; /* its calls are those that the line made */
    struct executions executions;
    const char *text; /* or NULL */
};

struct annotation {
    const struct function *function; /* NULL for a whole file */
    const char *path;
    struct figures figures;
    struct table lines; /* struct annotated_line, by number */
};

/* The model has to have lines. `sources` is a directory to look in first, or NULL. What is missing
   becomes a warning of the profile. The first fails if the lines are needed from a binary that is
   another build by now. */
bool annotate_function(const struct model *model, uint32_t function, const char *sources,
                       struct annotation *annotation, struct failure *failure);
struct annotation annotate_file(const struct model *model, const char *path, const char *sources);

#endif
