/* The snapshot log: a file_prefix of kind FILE_LOG, then records. docs/snapshots.md describes it.
   All fields are little-endian. */
#ifndef ARCTALLY_LIB_LAYOUT_LOG_H
#define ARCTALLY_LIB_LAYOUT_LOG_H

#include "tables.h"

#define FILE_LOG ((enum file_kind)6)

/* The version in the file's prefix. Up to the first of these a log is flat: it has each function's
   figures, and neither stacks nor arcs. */
enum { LAST_FLAT_LOG_VERSION = 2, LOG_VERSION = 3 };

/* No table of strings can hold it, since it has two NULs in a row; nor can it overlap itself. */
#define LOG_MARKER "\365LOG\0\0R\236"

/* Starts a record, at any offset. The body follows: a table file of kind FILE_LOG. */
struct log_record_head {
    char marker[8];
    uint64_t checksum; /* 64-bit FNV-1a of the body */
};

/* Beside TABLE_STRINGS. A record holds names, a description, lines or a snapshot. */
enum log_table {
    LOG_MODULES = 64,
    LOG_FUNCTIONS,   /* in a flat log */
    LOG_SNAPSHOT,    /* one entry */
    LOG_CALLS,       /* in a flat log */
    LOG_TIMES,       /* in a flat log */
    LOG_WARNINGS,    /* uint32_t: strings */
    LOG_DESCRIPTION, /* the bytes of a module file */
    LOG_TOTAL,  /* the bytes of a total: running sums, of at least the rows that have changed */
    LOG_SOURCE, /* the bytes of a source file, with the addresses that are new */
};

/* An instrumented module. */
struct log_module {
    struct module_id id;
    uint64_t path_hash;
    uint32_t name;
    uint32_t flags; /* enum module_flag */
};

enum log_function_flag {
    LOG_INSTRUMENTED = 1 << 0,
    LOG_UNSAMPLED = 1 << 1, /* it stands for the time that no sample saw */
};

/* The key is a hash and not a position, so that losing one record misnames nothing. */
struct log_function {
    uint64_t key;
    uint32_t name, module, file;
    uint32_t line;
    uint32_t flags;
    uint32_t spare;
};

struct log_snapshot {
    uint64_t number;  /* counts from 1 */
    uint64_t time_ns; /* since 1970, in UTC */
    uint64_t epoch;   /* figures run on from zero in each */
    uint64_t processes, threads;
};

/* A `counter` names one running total for good. The function that it belongs to can change: which
   code an import stands for may only be known when the program exits. */
struct log_calls {
    uint64_t counter;
    uint64_t function; /* its key */
    uint64_t calls;
};

struct log_time {
    uint64_t counter;
    uint64_t cpu; /* the CPU's number + 1, or NO_CPU */
    uint64_t function;
    uint64_t self_ns, self_samples;
    uint64_t total_ns, total_samples;
};

#endif
