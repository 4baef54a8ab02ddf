/* What debug data says of the addresses that occur in one module: their lines, and the functions
   that were inlined there. A profile stores it, so that it needs the binary no longer. */
#ifndef ARCTALLY_TOOL_SYMBOLS_SOURCE_MAP_H
#define ARCTALLY_TOOL_SYMBOLS_SOURCE_MAP_H

#include "binary.h"

/* One function of the source, however many copies of it there are. */
struct mapped_function {
    uint64_t key;       /* the same for all its inlined copies and its real ones, in any unit */
    const char *symbol; /* its linkage name, or "" */
    const char *name;   /* with as much of its scope as the debug data has */
    const char *file;   /* where it is defined, as a whole path; or "" */
    uint32_t line;      /* where it begins, or 0 */
    uint32_t last_line; /* the greatest line of that file that its own code is known to have */
};

/* A line of a function. */
struct mapped_line {
    struct mapped_function function;
    const char *file; /* as a whole path; or "" */
    uint32_t line;    /* or 0 */
};

struct source_map;

/* It lives in `zone`, with all the strings that it gives. */
struct source_map *source_map_new(struct zone *zone, const struct module_id *id);

bool source_map_has_lines(const struct source_map *map);
/* Whether the address has been looked up, whatever was found. */
bool source_map_knows(const struct source_map *map, uint64_t address);
/* Appends the lines at an address to a LIST of struct mapped_line: first that of the real function,
   then one for each function inlined there, inwards. Appends none where there is no debug data. */
void source_map_find(const struct source_map *map, uint64_t address, struct table *lines);

/* Adds what a stored file knows, and takes its module's ID. Where both know an address, lines win
   over none. A failure may have added a part, and its message does not name the file. */
bool source_map_parse(struct source_map *map, struct bytes file, struct zone *scratch,
                      struct failure *failure);

/* What a file of a map leaves out. */
struct omissions {
    const struct source_map *known; /* the addresses that this one knows; or NULL */
    bool without_lines; /* the addresses that have none, so that they are sought again */
};

/* The file, in `zone`; it is empty if it would have no lines. Its bytes follow from what the map
   knows, and not from the order of adding. */
struct bytes source_map_assemble(const struct source_map *map, struct omissions omissions,
                                 struct zone *zone);

/* Reads a binary's DWARF, and keeps what it has learnt for later calls. */
struct dwarf_reader;

/* The binary has to outlive it. NULL if there is neither debug data nor a fault to tell of. */
struct dwarf_reader *dwarf_reader_new(const struct binary *binary);
void dwarf_reader_free(struct dwarf_reader *reader);

/* Looks up those of a LIST of addresses, in any order, that the map does not know yet. Having no
   debug data is no failure. If it is damaged or mismatched, the map knows the addresses but has no
   lines for those that could not be read, and the message names the file. */
bool source_map_resolve(struct source_map *map, struct dwarf_reader *reader,
                        const struct table *addresses, struct failure *failure);

#endif
