/* Finds the lines and the inlined calls at addresses in the code of one unit. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DWARF_CODE_H
#define ARCTALLY_TOOL_SYMBOLS_DWARF_CODE_H

#include "dwarf_units.h"
#include "source_map.h"

struct wanted_address {
    uint64_t address; /* as the debug data has it */
    uint32_t line;    /* the map's innermost line for it, or NO_INDEX until that is found */
};

struct dwarf_lookup {
    struct dwarf_cache *cache;
    struct source_map *map;
    struct table wanted; /* struct wanted_address, sorted */
    /* A range that starts lower is of code that the linker discarded. */
    uint64_t lowest_code;
};

struct code_range {
    uint64_t start, end;
};

/* Appends the entry's ranges, but for discarded ones, to a LIST of struct code_range. Returns the
   highest address that a discarded one seems to reach, or 0. */
uint64_t dwarf_live_ranges(const struct dwarf_lookup *lookup, Dwarf_Die *entry,
                           struct table *ranges);
/* Whether one of these ranges holds a wanted address that has no line yet. */
bool dwarf_lookup_wants(const struct dwarf_lookup *lookup, const struct table *ranges);
/* Gives lines to those of the wanted addresses that have none, and are in the unit's functions. It
   stops where it meets damage. */
void dwarf_lookup_in_unit(struct dwarf_lookup *lookup, struct dwarf_unit *unit);

#endif
