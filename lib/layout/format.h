/* What all files of a profile directory share; docs/format.md describes how they work together.
   All fields are little-endian. */
#ifndef ARCTALLY_LIB_LAYOUT_FORMAT_H
#define ARCTALLY_LIB_LAYOUT_FORMAT_H

#include <stdint.h>

#define FORMAT_MAGIC "ARCTALLY"
#define DEFAULT_PROFILE "arctally.data"
#define OLD_SUFFIX ".old"
#define HEADER_FILE "arctally.header"
#define TOTAL_FILE "arctally.total"
#define LOCK_FILE "arctally.lock"
/* Empty: the state in which the live run's next processes start. */
#define ON_FILE "arctally.on"
#define OFF_FILE "arctally.off"
#define LOSS_FILE_PREFIX "arctally.lost-" /* empty; the name ends in an errno value */
#define TEMPORARY_PREFIX ".arctally-tmp-"
#define ARENA_SUFFIX ".arena"
#define MODULE_SUFFIX ".module"

/* A reader refuses a file that claims more. */
#define ARENA_SIZE_LIMIT (UINT64_C(1) << 35)
#define TABLES_SIZE_LIMIT (UINT64_C(1) << 31)

enum { FORMAT_VERSION = 3, DEFAULT_RATE = 250, MAX_SAMPLE_RATE = 10000 };
enum file_kind { FILE_HEADER = 1, FILE_ARENA, FILE_MODULE, FILE_TOTAL };

/* Starts every file, and is the whole of HEADER_FILE. */
struct file_prefix {
    char magic[8];
    uint32_t version;
    uint32_t kind;
};

enum module_hash {
    HASH_OF_CODE = 1, /* only in profiles from earlier runtimes */
    HASH_OF_READ_ONLY,
    HASH_OF_PROCESS, /* for generated code: an arena's ID and a process's */
};

/* A build ID, or a hash where the linker wrote none. */
struct module_id {
    uint8_t size;
    uint8_t is_hash; /* 0, or enum module_hash */
    uint8_t bytes[38];
};

enum module_flag {
    MODULE_EXECUTABLE = 1 << 0,
    MODULE_INSTRUMENTED = 1 << 1,
    MODULE_RUNTIME = 1 << 2,
    MODULE_GENERATED = 1 << 3, /* the code that one process made; its path is a perf-PID.map */
    MODULE_UNWOKEN = 1 << 4,   /* dormant, and its code could not be changed */
    MODULE_PARTLY_WOKEN = 1 << 5,
    MODULE_OF_NAMES =
        1 << 6, /* made up for names that an old file gives; no binary is at its path */
};

/* A place is a module's number in the top 16 bits, above a link-time address. In an arena the
   number is a mapping's. Number 0 holds the special places. */
enum { PLACE_SHIFT = 48, MAX_MODULES = 65535 };
enum special_place {
    PLACE_UNKNOWN = 1,
    PLACE_CUT_OFF,
    PLACE_UNSAMPLED,
    PLACE_OVERCOUNTED,    /* what a process's samples weighed beyond the time that it used */
    PLACE_OLD_ITERATIONS, /* in totals up to version 2, a counter that is MEASURE_ITERATIONS */
    PLACE_RUNTIME,        /* where the runtime's own system calls are made */
    /* In an arena, this and all above it are addresses that lie in no module. */
    PLACE_FIRST_ADDRESS = 4096,
};

static inline uint64_t place_address(uint64_t place)
{
    return place & ((UINT64_C(1) << PLACE_SHIFT) - 1);
}

static inline uint32_t place_module(uint64_t place)
{
    return (uint32_t)(place >> PLACE_SHIFT);
}

static inline uint64_t make_place(uint32_t module, uint64_t address)
{
    return (uint64_t)module << PLACE_SHIFT | place_address(address);
}

enum { NO_CPU = 0 };

enum thread_flag {
    THREAD_SEVERAL = 1 << 0,           /* several threads, added up */
    THREAD_SEVERAL_PROCESSES = 1 << 1, /* not all of one process */
};

/* It parts the names in a region's path, which go from the outermost region in. */
#define PATH_SEPARATOR "\x1f"

/* What could not be recorded. New kinds go at the end. */
enum loss {
    LOSS_INDIRECT_CALLS,  /* calls whose target was not stored */
    LOSS_SAMPLES,         /* samples with no room to store them */
    LOSS_MEMORY_COUNTERS, /* counter blocks kept in plain memory and never saved */
    LOSS_MEMORY_TABLES,   /* arc and stack tables kept in plain memory */
    LOSS_SHARED_COUNTERS, /* threads that had to share counters */
    LOSS_MODULES,         /* modules whose calls were not recorded */
    LOSS_TIMERS,          /* threads that got no timer */
    LOSS_SIGNAL,          /* processes whose sampling signal was the program's */
    LOSS_CLASSIC_FILES,   /* gmon.out or mon.out files that could not be written */
    LOSS_SWITCHES, /* no loss: switches and resets, which can part a call from its callee's entry */
    LOSS_ASLEEP,   /* dormant modules that fell asleep before start-up woke them */
    LOSS_SMALL_STACKS, /* from earlier runtimes: threads whose alternate stack was too small */
    LOSS_GUESSED,      /* calls through a lazy binding that was in doubt, and never observed */
    LOSS_CLONES,       /* children of a raw clone, which count in their parent's counters */
    LOSS_LEFT,       /* no loss: processes that did not exit, but were not seen cut short either */
    LOSS_COMMON,     /* calls counted in the common blocks, where threads can collide */
    LOSS_SANDBOX,    /* threads that a seccomp filter kept from being sampled */
    LOSS_ABANDONED,  /* no loss: threads that seem to have jumped out of a signal handler */
    LOSS_UNWOKEN,    /* processes that ran, but never came to a door or were not let in */
    LOSS_LATE,       /* processes in which a thread gave up waiting at a door */
    LOSS_NO_EVENT,   /* threads that the keeper was not allowed to sample */
    LOSS_UNTRACED,   /* recordings whose system calls could not be traced at all */
    LOSS_TRACER,     /* tracers that had not seen their last process end */
    LOSS_SHORTENED,  /* stacks seen from outside that were stored without their middle */
    LOSS_RELEASED,   /* threads that were let go, since tracing would have changed what they do */
    LOSS_TIMES,      /* threads whose later samples have no time stamps, for lack of room */
    LOSS_RATE,       /* threads that got no perf event, and so not the rate that was asked for */
    LOSS_FAST_START, /* no loss: threads that got none for their first samples */
    LOSS_WITH_WORK,  /* no loss: programs whose library work was counted */
    LOSS_WITH_HEAP,  /* no loss: programs whose allocations were counted */
    LOSS_ALLOCATOR,  /* programs whose allocator could not be seen */
    LOSS_METERED,    /* calls of a library whose work or allocation found no room */
    LOSS_ORDERS,     /* no loss: times that all of a run was switched on or off */
    LOSS_PAUSED,     /* no loss: running programs that were switched off when they were read */
    LOSS_KINDS,
};

#endif
