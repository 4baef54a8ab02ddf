/* Which function of the source an entry is a copy of, and what that is called. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DWARF_FUNCTION_H
#define ARCTALLY_TOOL_SYMBOLS_DWARF_FUNCTION_H

#include "dwarf_units.h"

/* The fields are those of struct mapped_function. */
struct dwarf_function {
    uint64_t key;
    const char *symbol, *name, *file;
    uint32_t line, column; /* 0 where GCC gives none, as for a lambda under -g1 */
    bool is_destructor;
};

/* Takes a real function or an inlined call. The result lives as long as the cache. */
const struct dwarf_function *dwarf_function_of(struct dwarf_cache *cache, Dwarf_Die *copy);

#endif
