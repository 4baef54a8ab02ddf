/* What libdw does not keep of a unit: the whole paths of its files, and each function's parents and
 * identity. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DWARF_UNITS_H
#define ARCTALLY_TOOL_SYMBOLS_DWARF_UNITS_H

#include "lib/base/table.h"

#include <elfutils/libdw.h>

/* Limits every descent, so that damaged data can't overflow the stack. */
enum { DEEPEST_ENTRY = 1024 };

/* A namespace, a module, a class or a function. */
struct dwarf_scope {
    uint64_t entry;  /* where libdw has its bytes */
    uint32_t parent; /* an earlier scope, or NO_INDEX */
    /* For a function with no linkage name: how many earlier ones in the unit have the same name,
       scope and position. Instances of one template for two lambdas differ in nothing else. */
    uint32_t twins;
};

struct dwarf_unit {
    Dwarf_Die top; /* has the functions */
    Dwarf_Die
        lines_top; /* has the line table; for a split unit, its opener puts the skeleton here */
    const char **paths; /* by file number, each NULL until it is asked for */
    Dwarf_Files *files;
    size_t file_count;
    bool has_scopes;
    struct table scopes;         /* struct dwarf_scope, sorted */
    struct table real_functions; /* Dwarf_Die: those with code */
};

/* What has been learnt of one binary. It all lives in `zone`. */
struct dwarf_cache {
    struct zone *zone;
    struct table units, functions;
    bool has_met_damage; /* set by whatever could not be read; for the caller to clear */
};

struct dwarf_unit *dwarf_unit_of(struct dwarf_cache *cache, Dwarf_CU *unit);
/* Fills in `scopes` and `real_functions`, if that has not been done. */
void dwarf_unit_read_scopes(struct dwarf_cache *cache, struct dwarf_unit *unit);
/* Returns false if the entry is not within a scope. */
bool dwarf_parent_scope(struct dwarf_cache *cache, Dwarf_Die *entry, Dwarf_Die *parent);
uint32_t dwarf_twins_before(struct dwarf_cache *cache, Dwarf_Die *function);

/* A file's whole path, or "". */
const char *dwarf_unit_path(struct dwarf_cache *cache, struct dwarf_unit *unit, uint64_t number);
/* The same for an attribute such as DW_AT_decl_file, which may be NULL. */
const char *dwarf_attribute_path(struct dwarf_cache *cache, Dwarf_Attribute *attribute);
/* The attribute's value, or 0 if it is NULL. */
uint32_t dwarf_attribute_number(Dwarf_Attribute *attribute);
bool is_class_tag(int tag);

/* A walk down a tree of entries. It only goes forwards, whatever the data says. */
struct dwarf_walk {
    struct dwarf_cache *cache;
    const void *last;
};

/* Moves to the first child of `parent`, or if that is NULL to the next. False if there is none. */
bool dwarf_step(struct dwarf_walk *walk, Dwarf_Die *parent, Dwarf_Die *child);

/* The function of the source that an entry is a copy of. The fields are those of struct
 * mapped_function. */
struct dwarf_function {
    uint64_t key;
    const char *symbol, *name, *file;
    uint32_t line, column; /* 0 where GCC gives none, as for a lambda under -g1 */
    bool is_destructor;
};

/* Takes a real function or an inlined call. The result lives as long as the cache. */
const struct dwarf_function *dwarf_function_of(struct dwarf_cache *cache, Dwarf_Die *copy);

#endif
