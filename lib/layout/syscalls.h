/* The table file in which profiles of version 2 keep system calls; see docs/format.md. */
#ifndef ARCTALLY_LIB_LAYOUT_SYSCALLS_H
#define ARCTALLY_LIB_LAYOUT_SYSCALLS_H

#include "tables.h"

#define SYSCALLS_SUFFIX ".syscalls"
#define FILE_SYSCALLS ((enum file_kind)5)

/* These go on from enum table_type. Names are offsets into TABLE_STRINGS. */
enum { TABLE_SYSCALL_NAMES = 32, TABLE_SYSCALL_COUNTS, TABLE_SYSCALL_GAPS };

/* The recording machine's map. It may be absent, or lack any number. */
struct syscall_name {
    uint32_t number;
    uint32_t name;
};

enum syscall_flag { SYSCALL_32_BIT = 1 << 0 /* its number is not one of the map's */ };

/* One system call, from one function. */
struct syscall_count {
    uint32_t number;
    uint32_t flags;
    uint32_t symbol, module;
    uint64_t address; /* tells static functions of one name apart */
    uint64_t calls, errors, nanoseconds;
};

enum syscall_gap_kind {
    GAP_FORBIDDEN = 1, /* nothing was traced, because of `error` */
    GAP_UNFINISHED,    /* the tracer had not seen its last process end */
    GAP_RELEASED,      /* a process was let go, since tracing would have changed what it does */
};

/* Why system calls are missing. */
struct syscall_gap {
    uint32_t kind;
    uint32_t error; /* an errno value, or 0 */
};

#endif
