/* `report --wall`. */
#ifndef ARCTALLY_TOOL_VIEW_WAIT_VIEWS_H
#define ARCTALLY_TOOL_VIEW_WAIT_VIEWS_H

#include "tool/findings/waits.h"
#include "tool/util/destination.h"
#include "tool/util/json.h"

/* The sentence that a report leads with. */
const char *wait_answer(const struct waits *waits);
/* The sentence that a comparison leads with: which wait has changed most. */
const char *wait_change_answer(const struct waits *before, const struct waits *after);
/* The lines of the program's own code on the stack of `node`, the innermost first. */
const char *wait_stack_text(const struct model *model, uint32_t node, size_t most);
/* As in "waiting for the mutex lock". */
const char *wait_state_text(enum wait_kind kind, const char *object);
/* As in "in a write to pipe (fd 4)". */
const char *holder_state_text(struct cause cause);

void print_waits(const struct destination *destination, const struct waits *waits, size_t limit);

/* `ids` has each function's, or NO_INDEX if the report leaves it out. */
void write_waits_json(struct json *json, const struct waits *waits, const uint32_t *ids);

#endif
