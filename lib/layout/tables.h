/* The files that are lists of tables: module descriptions and totals. */
#ifndef ARCTALLY_LIB_LAYOUT_TABLES_H
#define ARCTALLY_LIB_LAYOUT_TABLES_H

#include "abi.h"
#include "format.h"
#include "times.h"
#include "waits.h"

#include <stdbool.h>

/* The table_entry list follows. A reader skips tables that it does not know. */
struct tables_header {
    struct file_prefix prefix;
    uint64_t size;
    uint64_t table_count;
};

struct table_entry {
    uint32_t type;
    uint32_t record_size;
    uint64_t offset; /* a multiple of 8 */
    uint64_t count;
};

enum table_type {
    TABLE_STRINGS = 1, /* starts and ends with a NUL; other tables hold offsets into it */
    TABLE_MODULE_INFO,
    TABLE_FUNCTIONS,
    TABLE_SITES,
    TABLE_IMPORTS,
    TABLE_STUBS,
    TABLE_SUMMARY,
    TABLE_MODULES,
    TABLE_THREADS,
    TABLE_ENTRIES,
    TABLE_ARCS,
    TABLE_OLD_FRAMES,
    TABLE_ABSORBED,  /* uint64_t: IDs of arenas that the total already holds */
    TABLE_FLOWS,     /* struct arctally_flow, with the indexes of the module's flows and counters */
    TABLE_STRETCHES, /* struct arctally_stretch_record, likewise, and with link-time addresses */
    TABLE_OPTIONS,   /* uint32_t: the strings of ARCTALLY_OPTIONS_SECTION */
    TABLE_COUNTERS,
    TABLE_CAUSES,
    TABLE_PADS,
    TABLE_FRAMES,
    TABLE_MEASURES,
    TABLE_TIMED_FRAMES, /* struct total_frame, with no thread or time, for the next two */
    TABLE_STAMPS,
    TABLE_LONG_CALLS,
};

#define NO_INDEX UINT32_MAX

struct module_info {
    struct module_id id;
    uint64_t text_start, text_end;
    uint64_t outside;                 /* the address of the <outside> symbol */
    uint64_t counters, counter_count; /* the module's own, which `counter` fields index */
    uint64_t bases, base_count;
    uint64_t pad_counter_count; /* the last so many counters, which the module has no room for */
    uint64_t descriptors, descriptor_count; /* its struct arctally_module */
};

/* These go on from enum arctally_function_flag. */
enum function_flag {
    FUNCTION_PLAIN = 1 << 16,       /* not instrumented */
    FUNCTION_COLD = 1 << 17,        /* the second range of a split function */
    FUNCTION_GPROF_BLIND = 1 << 18, /* gprof has no symbol for it */
    FUNCTION_LOCAL = 1 << 19,       /* known from a local symbol */
};

/* A range of code; sorted by address. */
struct module_function {
    uint64_t address;
    uint32_t size;
    uint32_t flags;
    uint32_t name, file;
    uint32_t line;
    uint32_t counter; /* or NO_INDEX */
    uint32_t source;  /* the range that stands for its source function, perhaps itself */
    uint32_t pad;     /* with ARCTALLY_HAS_PADS and a counter: the offset of its entry pad */
};

enum site_kind {
    SITE_DIRECT,   /* to code in this module */
    SITE_IMPORT,   /* through a PLT stub or a GOT slot */
    SITE_INDIRECT, /* a counter here counts calls whose target is unknown */
    SITE_CACHED, /* indirect; its counter holds a target's address, and the next the calls to it */
};

enum site_flag {
    SITE_TAIL_CALL = 1 << 0,
    SITE_IS_DORMANT = 1 << 1, /* it counts only once the runtime has rewritten it */
    SITE_HAS_PAD = 1 << 2,    /* which counts it, and ends at its address */
    SITE_KEEPS_SCRATCH = 1 << 3,
    SITE_TARGET_IN_REGISTER = 1 << 4, /* whose number is in the flags, from the next shift up */
};

enum { SITE_REGISTER_SHIFT = 8 };

/* Sorted by address. */
struct module_site {
    uint64_t address;
    union {
        uint64_t target_address; /* SITE_DIRECT */
        uint64_t import_index;   /* SITE_IMPORT */
        int64_t call_distance;   /* the others: from `address` to the call instruction */
    };
    uint32_t counter; /* or NO_INDEX */
    uint32_t line;
    uint32_t kind;
    uint32_t flags;
};

enum pad_flag {
    PAD_AT_ENTRY = 1 << 0,
    PAD_COUNTS = 1 << 1, /* waking leads it to a stub */
};

/* A pad that can be armed. Sorted by address. */
struct module_pad {
    uint64_t address;
    uint64_t flags;
};

/* Sorted by slot. */
struct module_import {
    uint64_t slot;
    uint32_t name;
    uint32_t spare;
};

/* A PLT stub; sorted by address. */
struct module_stub {
    uint64_t address;
    uint32_t import;
    uint32_t spare;
};

struct total_summary {
    uint64_t processes, exited_processes, threads;
    uint64_t sample_period_ns; /* the longest in use; 0 if nothing was sampled */
    uint64_t store_error;
    uint64_t losses[LOSS_KINDS];
};

/* Modules count from 1. */
struct total_module {
    struct module_id id;
    uint32_t path;
    uint32_t flags;
    uint64_t started_ns; /* its first process, if it is an executable */
};

/* In the tables below, the leading fields up to the first count are the record's key. A thread's is
   its first three, its region, its rank and its snapshot. */
struct total_thread {
    uint64_t arena; /* 0 for the sum over an executable */
    uint32_t lane;
    uint32_t executable;
    uint32_t process;
    uint32_t pid, tid;
    uint32_t flags;
    char name[16];
    uint32_t host;
    /* Only from earlier writers: a string of the rank in decimal, if any, then OLD_RANK_END, and
       then the region's path. */
    uint32_t old_rank_and_region;
    uint32_t region; /* a string: its path, or empty */
    uint32_t rank;   /* + 1, or 0 */
    /* Where a reader keeps a log's snapshots apart, the index of this part's + 1. No file has it.
     */
    uint32_t snapshot;
    uint32_t spare;
};

#define OLD_RANK_END '\x1e'

struct total_entry {
    uint64_t thread;
    uint64_t function;
    uint64_t count;
};

struct total_arc {
    uint64_t thread;
    uint64_t site, target;
    uint64_t count;
};

/* A counter that a flow names. */
struct total_counter {
    uint64_t thread;
    uint64_t place; /* with the counter's index for an address */
    uint64_t count;
};

enum measure {
    MEASURE_ITERATIONS, /* the rounds of work that a program says it has done in a region */
    MEASURE_ELAPSED_NS, /* for how long waits were observed */
    MEASURE_LOOKS,      /* how often the observer looked at all threads in that time */
};

/* These measures have a number of milliseconds added to them. */
#define MEASURE_HEAP_RISE (UINT64_C(1) << 44) /* the bytes by which heaps rose then, since 1970 */
#define MEASURE_HEAP_FALL (UINT64_C(2) << 44)
#define MEASURE_HEAP_PEAK (UINT64_C(3) << 44) /* the bytes of those that were largest then */
#define MEASURE_MILLISECONDS (MEASURE_HEAP_RISE - 1)

/* An amount that belongs to a region or a recording, and to no code. */
struct total_measure {
    uint64_t thread;
    uint64_t measure;
    uint64_t count;
};

/* What the samples that end in a frame are of. A frame that only has callees is FRAME_OF_CPU. */
enum frame_use {
    FRAME_OF_CPU,
    FRAME_OF_WAIT,
    FRAME_OF_SYSCALL,
    /* From here on, a frame is that of a library's function, and has a count for nanoseconds. */
    FRAME_OF_LIBRARY_WORK,
    FRAME_OF_ALLOCATIONS,
    FRAME_OF_ALLOCATED_BYTES,
    FRAME_OF_TEMPORARIES,
    /* These two are levels, which can fall. */
    FRAME_OF_PEAK_BYTES,
    FRAME_OF_LIVE_BYTES,
    FRAME_USES,
};

static inline bool is_level(uint32_t use)
{
    return use == FRAME_OF_PEAK_BYTES || use == FRAME_OF_LIVE_BYTES;
}

struct total_frame {
    uint32_t thread;
    uint32_t parent; /* an earlier frame, or NO_INDEX */
    uint64_t place;
    uint32_t use;
    uint32_t cpu; /* its number + 1, or NO_CPU */
    /* An ID, for a wait or a system call. For live bytes, about when they were allocated. Else 0.
     */
    uint64_t cause;
    uint64_t nanoseconds;
    /* Each system call is one. For live bytes, the blocks that they stand for, or 1 with no bytes.
     */
    uint64_t samples;
};

/* Totals up to version 2 have these. */
struct old_frame {
    uint32_t thread, parent;
    uint64_t place;
    uint64_t cpu_or_cause; /* the second has CAUSE_BIT */
    uint64_t nanoseconds, samples;
};

#endif
