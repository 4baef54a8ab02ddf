/* Fits function names into a column, and keeps them apart. */
#ifndef ARCTALLY_TOOL_SYMBOLS_SHORTEN_H
#define ARCTALLY_TOOL_SYMBOLS_SHORTEN_H

#include "lib/base/zone.h"

#define INLINED_MARK " (inlined)"
#define PARTLY_INLINED_MARK " (partly inlined)"

/* Returns each name in at most `width` terminal columns; only a width too small for "..." and the
   endings below is exceeded. A name that fits is returned itself. The least telling parts go first,
   and the function's own name is cut only if it is too wide alone. Names that differ still differ,
   by a number such as " #2" if nothing else fits. A mark at the end stays. */
const char **shortened_names(struct zone *zone, const char *const *names, size_t count,
                             size_t width);

#endif
