/* Finding functions by the names that people type. */
#ifndef ARCTALLY_TOOL_SYMBOLS_LOOKUP_H
#define ARCTALLY_TOOL_SYMBOLS_LOOKUP_H

#include "tool/model/model.h"

/* Equal, or matched as a shell pattern. */
bool text_matches(const char *text, const char *pattern);
/* The same, and the pattern may leave out the return type, parameters and template arguments. */
bool name_matches(const char *name, const char *pattern);

/* Adds the instrumented functions that never ran to the call graph. Comes before model_build. */
void add_uncalled_functions(struct profile *profile);

/* A LIST of the uint32_t indexes of the functions that `wanted` names, the most time first. It is a
   pattern only if no function has that very name. With no match, ends the program and suggests
   near ones. `module` is a pattern, or NULL. */
struct table find_functions(const struct model *model, const char *wanted, const char *module);

/* Its name, module and source position. */
const char *function_title(const struct function *function);

#endif
