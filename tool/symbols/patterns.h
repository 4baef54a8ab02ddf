/* Matching names against what people type. */
#ifndef ARCTALLY_TOOL_SYMBOLS_PATTERNS_H
#define ARCTALLY_TOOL_SYMBOLS_PATTERNS_H

#include <stdbool.h>
#include <stddef.h>

/* Equal, or matched as a shell pattern. */
bool text_matches(const char *text, const char *pattern);
/* In these two, what is typed may leave out the return type, parameters and template arguments.
   For a name from readable_name it may also leave out the lambdas around a lambda, or all its
   scopes, and the place of an OpenMP region. The brackets of a role are never a shell pattern. */
bool name_matches(const char *name, const char *pattern);
bool name_equals(const char *name, const char *wanted);

/* Without all that may be left out. From malloc. */
char *shortest_form(const char *name);
/* Lower is nearer; SIZE_MAX if the two have too little in common. */
size_t nearness(const char *name, const char *wanted);

#endif
