/* The table file that holds the lines and inlined functions at the addresses of one module. */
#ifndef ARCTALLY_LIB_LAYOUT_SOURCE_H
#define ARCTALLY_LIB_LAYOUT_SOURCE_H

#include "tables.h"

#define SOURCE_SUFFIX ".source"
#define FILE_SOURCE ((enum file_kind)7)

/* These go on from enum table_type. Names and paths are offsets into TABLE_STRINGS, each at the
   start of a string. */
enum {
    TABLE_SOURCE_MODULE = 48, /* one struct module_id */
    TABLE_SOURCE_FUNCTIONS,
    TABLE_SOURCE_LINES,
    TABLE_SOURCE_ADDRESSES,
};

/* A reader refuses a longer chain of lines. */
enum { MAX_INLINE_DEPTH = 512 };

struct stored_function {
    uint64_t key;
    uint32_t symbol, name, file;
    uint32_t line, last_line;
    uint32_t spare;
};

/* A line of a function. If that was inlined, `outer` is the line that called it. */
struct stored_line {
    uint32_t outer; /* an earlier line, or NO_INDEX */
    uint32_t function;
    uint32_t file, line;
};

/* Sorted by address. */
struct stored_address {
    uint64_t address;
    uint32_t line; /* the innermost, or NO_INDEX if debug data says nothing of the address */
    uint32_t spare;
};

#endif
