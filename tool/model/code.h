/* From blocks mode's stretches to the instructions and executions of lines. */
#ifndef ARCTALLY_TOOL_MODEL_CODE_H
#define ARCTALLY_TOOL_MODEL_CODE_H

#include "model.h"

/* Makes the model's code nodes from a LIST of struct stretch_runs, and gives functions their
   instructions. The locations have to be there. */
void build_code(struct model *model, const struct table *stretches);

/* How often the line of one code node ran, by the stretches that have been added so far. */
struct line_runs {
    uint64_t begun;
    struct executions executions;
};

/* `lines` is indexed like the code nodes. Only the stretch's node, those above it and its heading
   change. */
void add_line_runs(const struct model *model, const struct code_stretch *stretch, uint64_t runs,
                   struct line_runs *lines);

/* For each of the tally's counters, the instructions that one count stands for in the functions
   marked in `is_selected`. From malloc. */
uint64_t *instructions_per_count(const struct model *model, const bool *is_selected);

/* The calls to functions whose instructions are not counted: instrumented ones, or plain ones. */
uint64_t calls_without_instructions(const struct model *model, bool is_instrumented);

#endif
