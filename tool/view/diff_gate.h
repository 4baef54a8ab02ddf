/* The verdict of `diff --fail-over`, in words and in JSON. */
#ifndef ARCTALLY_TOOL_VIEW_DIFF_GATE_H
#define ARCTALLY_TOOL_VIEW_DIFF_GATE_H

#include "tool/compare/verdict.h"
#include "tool/util/json.h"

/* One side's amount; per iteration where it has those. */
const char *amount_text(const struct verdict *verdict, const struct increase *increase,
                        enum side side);
/* As in "+2.5%", or "new". */
const char *change_text(const struct increase *increase);
/* What it is of. */
const char *increase_title(const struct increase *increase);

/* To standard error: its notes, and why it has failed. */
void print_verdict(const struct verdict *verdict);
/* A member of the diff's object. */
void write_verdict_json(struct json *json, const struct verdict *verdict);

#endif
