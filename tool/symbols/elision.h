/* Leaves parts out of one function's name, the least telling first. */
#ifndef ARCTALLY_TOOL_SYMBOLS_ELISION_H
#define ARCTALLY_TOOL_SYMBOLS_ELISION_H

#include <stddef.h>

/* Returns as much of the name as fits in `width` columns, or "..." if nothing does, from malloc.
   The words at the offsets in `kept` outlast all but the function's own name. An offset in a part
   that tells little, such as an ABI tag, stands for the word after that part, unless it is given
   twice. */
char *elided_name(const char *name, size_t width, const size_t *kept, size_t kept_count);

#endif
