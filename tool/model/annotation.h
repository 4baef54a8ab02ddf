/* One function's time and calls, shared out among its source lines. */
#ifndef ARCTALLY_TOOL_MODEL_ANNOTATION_H
#define ARCTALLY_TOOL_MODEL_ANNOTATION_H

#include "model.h"

struct annotated_line {
    uint64_t number;        /* 0 for what has no line in the function's file */
    struct figures figures; /* its calls are those that the line made */
    const char *text;       /* or NULL */
};

struct annotation {
    const struct function *function;
    struct table lines; /* struct annotated_line, by number */
};

struct annotation_inputs {
    const char *binary;           /* NULL for where it was when it ran */
    const char *sources;          /* a directory to look in first, or NULL */
    struct opened_binary *opened; /* by module number; NULL at first */
};

/* What is missing becomes a warning of the profile. Fails if the binary is another build. */
bool annotate(const struct model *model, uint32_t function, struct annotation_inputs *inputs,
              struct annotation *annotation, struct error *error);

#endif
