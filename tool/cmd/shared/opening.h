/* What the commands share of opening a profile, and of refusing one. */
#ifndef ARCTALLY_TOOL_CMD_SHARED_OPENING_H
#define ARCTALLY_TOOL_CMD_SHARED_OPENING_H

#include "query.h"

#include <stdnoreturn.h>

/* The program's name, or else the profile's. */
const char *title_of(const struct profile *profile);

/* Reads what the query chooses, or all if that is NULL. Ends the program if it can't be read. No
   output can then take the place of its files. */
struct profile *open_or_die(const char *path, struct query *query, struct profile_request request);
void protect_inputs(const struct profile *profile);
struct model *build_with_progress(struct profile *profile, struct model_scope scope);
/* The model in which to look up a name that was typed. Inlined std:: functions are frames only if
   `is_found` fails without them; it is asked of each model in turn. */
struct model *build_for_lookup(struct profile *profile, const struct query *query,
                               struct model_scope scope,
                               bool (*is_found)(const struct model *, void *), void *data);

/* Ends the program if the profile lacks it. */
void require_figure(const struct model *model, enum figure figure);
/* Ends the program if the query goes by instructions, and the two models do not count those of the
   same code; `advice` then ends the message. Returns whether it goes by instructions. */
bool require_same_blocks(const struct model *const models[2], const struct query *query,
                         const char *advice);

/* For a command whose status 1 is a verdict: from now on, what it can't read or compare ends it
   with STATUS_INCOMPARABLE. */
void keep_failure_for_verdict(void);
noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void die_of(const struct failure *failure);

#endif
