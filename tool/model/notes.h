/* What a reader has to know of the figures, where a run has met one of the limits of sampling or
   counting. Unlike a warning, a note does not mean that something went wrong. */
#ifndef ARCTALLY_TOOL_MODEL_NOTES_H
#define ARCTALLY_TOOL_MODEL_NOTES_H

#include "model.h"

/* A LIST of const char *. */
struct table model_notes(const struct model *model);
/* The command that would instrument a plain module of the distribution, or NULL. */
const char *rebuilding_advice(const struct tally_module *module);

#endif
