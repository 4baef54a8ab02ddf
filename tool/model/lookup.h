/* Finding functions by the names that people type. */
#ifndef ARCTALLY_TOOL_MODEL_LOOKUP_H
#define ARCTALLY_TOOL_MODEL_LOOKUP_H

#include "model.h"

/* `found` gets a LIST of the uint32_t indexes of the functions that `wanted` names, the most time
   first. It is a pattern only if no function has that very name. With no match, the error suggests
   near ones. `module` is a pattern, or NULL. */
bool find_functions(const struct model *model, const char *wanted, const char *module,
                    struct table *found, struct failure *failure);

/* A LIST of the const char * paths of the source files that `wanted` names, or is the end of. */
struct table find_files(const struct model *model, const char *wanted, const char *module);

/* Its module and source position, to follow its title. */
const char *function_details(const struct function *function);

#endif
