/* The structure of a demangled name, as far as its brackets show it. */
#ifndef ARCTALLY_TOOL_SYMBOLS_BRACKETS_H
#define ARCTALLY_TOOL_SYMBOLS_BRACKETS_H

#include <stddef.h>

/* Returns a number for each byte, from malloc: at an opening bracket the distance to its partner,
   and elsewhere 0. So `at += spans[at] + 1` steps along one level of the name. The brackets in an
   operator's name, and those without a partner, count as ordinary bytes. */
size_t *bracket_spans(const char *name);

/* Where the function's qualified name starts, which is after the return type if there is one. */
size_t qualified_name_start(const char *name, const size_t *spans);

/* If `text` starts with a further argument such as ", std::allocator<", whose template the standard
   library uses for defaults, returns the length of that. Otherwise returns 0. */
size_t default_template_length(const char *text);

#endif
