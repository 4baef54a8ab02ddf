/* From a binary's addresses to source lines, through its DWARF. */
#ifndef ARCTALLY_TOOL_SYMBOLS_LINE_TABLE_H
#define ARCTALLY_TOOL_SYMBOLS_LINE_TABLE_H

#include "binary.h"

#include <elfutils/libdw.h>

struct source_line {
    const char *file; /* NULL if it is not known */
    uint32_t line;
};

/* The lines of one range of a function's code. */
struct line_table {
    Dwarf_Die unit;
    const char *directory; /* the compiler's, or NULL */
    struct table inlined;
};

/* Returns NULL if the binary has no debug information. The result belongs to the binary and lasts
   until binary_close, as do the names that come from it: do not call dwarf_end. */
Dwarf *open_dwarf(const struct binary *binary);

/* Returns false if the range was compiled without -g, or if the zone is exhausted. */
bool line_table_open(struct line_table *table, Dwarf *dwarf, const struct module_function *range,
                     struct zone *zone);
/* For inlined code, it returns the line of the outermost inlined call, which is in the function
 * itself. */
struct source_line line_table_find(struct line_table *table, uint64_t address);

#endif
