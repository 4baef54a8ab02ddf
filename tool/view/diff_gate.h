/* The verdict of `diff --fail-over`, in words and in JSON. */
#ifndef ARCTALLY_TOOL_VIEW_DIFF_GATE_H
#define ARCTALLY_TOOL_VIEW_DIFF_GATE_H

#include "tool/compare/verdict.h"

#include <stdio.h>

/* One side's amount; per iteration where it has those. */
const char *amount_text(const struct verdict *verdict, const struct increase *increase,
                        enum side side);
/* As in "+2.5%", or "new". */
const char *change_text(const struct increase *increase);
/* What it is of. */
const char *increase_title(const struct increase *increase);

/* To standard error: its notes, and why it has failed. */
void print_verdict(const struct verdict *verdict);
/* A member of the diff's object; it starts with a comma. */
void write_verdict_json(FILE *out, const struct verdict *verdict);

#endif
