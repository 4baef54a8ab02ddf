/* An arena: the file that holds the live counts of one exec and its forks. */
#ifndef ARCTALLY_LIB_LAYOUT_ARENA_H
#define ARCTALLY_LIB_LAYOUT_ARENA_H

#include "format.h"
#include "waits.h"

enum { ARENA_ALIGNMENT = 64, ARENA_SEGMENTS = 16, POOL_CHUNKS = 24, FIRST_LOSSES = 16 };

/* An offset into the arena. With ARENA_REF_MEMORY it is an address in one process instead. */
typedef uint64_t arena_ref;
#define ARENA_REF_MEMORY (UINT64_C(1) << 63)
/* Set in `used` while the file is being truncated to it. */
#define ARENA_SHRINKING (UINT64_C(1) << 63)

/* Modules that share a thread-local slot. Each thread has one block of counters per segment. */
struct arena_segment {
    arena_ref common; /* the block of threads whose delta is zero */
    uint64_t used;    /* in bytes */
};

enum switch_state {
    SWITCH_UNSET, /* counts as on */
    SWITCH_ON,
    SWITCH_OFF,
    SWITCH_STOPPED, /* off, and only the program itself can change that */
};

/* None may replace a later one of these. A reset updates too. */
enum switch_request { NO_REQUEST, REQUEST_UPDATE, REQUEST_RESET, REQUEST_TAKEN };

/* Chunks of counts that are switched together: a lane's, or the common blocks. */
struct arena_switch {
    arena_ref chunks; /* the latest; they are linked by arena_chunk::older */
    arena_ref moved;  /* likewise, its CHUNK_MOVED */
    uint32_t state;   /* enum switch_state */
    uint32_t request; /* enum switch_request, which the lane's thread serves at its next sample */
};

enum arena_flag {
    ARENA_CLASSIC_BESIDE = 1 << 0,  /* gmon.out goes beside the directory, and not into it */
    ARENA_KEEPS_PROCESSES = 1 << 1, /* no process goes on in another's lane */
};

enum home_flag {
    HOME_IS_LOCAL = 1 << 0,   /* the file system is of a kind that one kernel mounts at a time */
    HOME_KEEPS_LOCK = 1 << 1, /* tried: the lock shuts others out once its descriptor is closed */
};

/* Where an arena's processes run: see lib/store/liveness.h. All 0 from earlier runtimes. */
struct arena_home {
    uint64_t boot;          /* a hash of the kernel's boot ID, or 0 */
    uint64_t pid_namespace; /* its inode number, or 0 */
    uint64_t device;
    uint32_t first_pid;
    uint32_t flags; /* enum home_flag */
};

struct arena_header {
    struct file_prefix prefix;
    uint64_t id;
    uint64_t used;       /* the file is at least this long */
    uint64_t started_ns; /* since the epoch */
    uint64_t sample_period_ns;
    uint32_t processes, exited_processes;
    uint32_t threads, lanes;
    uint32_t mappings;
    uint32_t idle_lanes, live_lanes;
    uint32_t store_error; /* why the file could not grow: an errno value */
    arena_ref lane_list, mapping_list, instance_list;
    struct arena_segment segments[ARENA_SEGMENTS];
    uint64_t losses[FIRST_LOSSES];
    char host[72];
    /* From version 2 on. */
    uint64_t first_extent; /* extent k is first_extent << k bytes long; no chunk spans two */
    uint64_t order;        /* the last one for all processes: a serial number * 4 + its state */
    struct arena_switch common;
    uint64_t flags; /* enum arena_flag */
    arena_ref region_list;
    arena_ref root_region; /* the one that holds all others, or 0 */
    uint64_t rank;         /* in an MPI job, + 1; or 0 */
    uint64_t job;          /* a hash of its launcher's name for that job, or 0 */
    struct arena_home home;
    uint32_t left_processes;      /* by _exit or exec */
    uint32_t unwatched_processes; /* whose end in plain code goes unseen */
    uint64_t forks;               /* those whose child has yet to take a lane, and failed ones */
    uint64_t forked_ns;           /* the latest, since the epoch */
    struct lock_watch watches[WATCHED_LOCKS];
    uint64_t more_losses[LOSS_KINDS - FIRST_LOSSES];
    uint64_t spare[25 - (LOSS_KINDS - FIRST_LOSSES)];
};

_Static_assert(sizeof(struct arena_header) == 1024, "the same in every version");

enum chunk_type {
    CHUNK_MAPPING = 1,
    CHUNK_INSTANCE,
    CHUNK_LANE,
    CHUNK_COUNTERS,    /* uint64_t[]; lane 0 is the common block */
    CHUNK_GRAPH_TABLE, /* struct graph_table and its buckets */
    CHUNK_GRAPH_POOL,  /* struct graph_chain[] */
    CHUNK_FRAMES,      /* struct arena_frame[] */
    CHUNK_SHADOW,      /* uint64_t[]: see lib/layout/counts.h */
    CHUNK_REGION,
    CHUNK_MOVED,      /* struct arena_moved */
    CHUNK_DIARY,      /* of no use to a reader: see runtime/time/diary.c */
    CHUNK_STAMPS,     /* struct stamp[] */
    CHUNK_LONG_CALLS, /* struct long_call[] */
    CHUNK_HEAP,       /* see lib/layout/heap.h, for this and the next two */
    CHUNK_HOLDINGS,
    CHUNK_HEAP_BLOCKS,
};

#define CHUNK_SEAL UINT64_C(0x6b6e756863637261)

/* Chunks follow the header up to `used`. One whose `seal` is 0 was never finished, and is followed
   by zeros only. */
struct arena_chunk {
    uint64_t seal; /* CHUNK_SEAL ^ its own offset; written last */
    uint64_t size; /* of the payload that follows; a multiple of ARENA_ALIGNMENT */
    uint32_t type;
    uint32_t lane;
    union {
        uint64_t detail;         /* whichever of these its type has, or 0 */
        uint64_t segment;        /* CHUNK_COUNTERS */
        uint64_t first_item;     /* CHUNK_GRAPH_POOL and CHUNK_FRAMES: its number in the pool */
        arena_ref shadowed;      /* CHUNK_SHADOW: the chunk whose shadows these are */
        arena_ref moved_from;    /* CHUNK_MOVED: the chunk that the counts came from */
        uint64_t thread_pointer; /* CHUNK_LANE: that of its latest thread */
        uint64_t iterations;     /* CHUNK_REGION: see arctally_region_iterations */
    };
    arena_ref
        older; /* CHUNK_LANE: its latest chunk of stamps or long calls, which a reset clears */
    union {
        arena_ref shadow; /* 0 until the chunk is first switched or reset */
        arena_ref diary;  /* CHUNK_LANE */
    };
    uint32_t birth;      /* enum switch_state: the state of a count whose shadow is 0 */
    uint32_t has_holes;  /* 1 if its untouched pages may have no disk space: see arena_holes.h */
    uint32_t timer_hold; /* CHUNK_LANE: enum timer_hold, of no use to a reader */
    uint32_t spare;
};

/* A module at one load address. The path follows, ended by a NUL. */
struct arena_mapping {
    arena_ref next;
    uint32_t number; /* written last */
    uint32_t flags;  /* enum module_flag */
    uint64_t bias;
    uint64_t start,
        end; /* its addresses, if it came with the program and so never leaves; else 0 */
    struct module_id id;
};

/* What a GOT slot or a PLT stub at `address` leads to. */
struct arena_binding {
    uint64_t address;
    uint64_t place;
};

enum instance_flag {
    INSTANCE_DESCRIPTION_UNSAVED = 1 << 0,
    INSTANCE_MARKS_GUESSES = 1 << 1, /* a byte for each binding follows them: 1 if it is a guess */
};

/* A module's counters under one set of bindings, which follow, sorted by address. */
struct arena_instance {
    arena_ref next;
    uint32_t mapping; /* written last */
    uint32_t flags;
    uint64_t identity; /* a hash of the module's ID and the bindings */
    uint32_t segment;
    uint32_t binding_count;
    uint64_t offset; /* of its counters in the segment's blocks, in bytes */
    uint64_t counter_count;
};

/* Its path follows, ended by a NUL: the names from the outermost region in. */
struct arena_region {
    arena_ref next;
    arena_ref parent;
};

enum { MOVED_COUNTS = 62 };

/* When a lane leaves a region, the counts that it made there are taken out of their chunks by way
   of the shadows, and added to these. So what a chunk records belongs to the present region. */
struct arena_moved {
    arena_ref region;
    uint64_t first; /* the number of counts[0] in its chunk */
    uint64_t counts[MOVED_COUNTS];
};

/* A take-only allocator. Chunk k holds twice as many items as chunk k - 1. */
struct arena_pool {
    uint64_t taken;
    arena_ref chunks[POOL_CHUNKS];
};

/* These go on from enum thread_flag. */
enum lane_flag {
    LANE_IN_MEMORY = 1 << 16,      /* the lane itself is in plain memory */
    LANE_USES_MEMORY = 1 << 17,    /* some of its chunks are */
    LANE_HAS_OWN_REGION = 1 << 18, /* it does not follow the main thread's */
};

enum { NO_TIMER = -1 };

enum timer_hold {
    TIMER_FREE,
    TIMER_PAUSED,  /* for a seccomp filter that the kernel has yet to accept */
    TIMER_STOPPED, /* for good */
};

/* All that one thread writes. Once that thread is dead, another may go on in the same lane. */
struct arena_lane {
    arena_ref next;
    uint32_t number;  /* written last */
    uint32_t flags;   /* enum thread_flag */
    uint32_t process; /* counts from 1 within the arena */
    uint32_t pid, tid;
    uint32_t pid_namespace;
    char name[16];
    uint64_t owner; /* from here on, of no use to a reader */
    uint64_t sampler_memory;
    int32_t timer;
    uint32_t root_frame;
    arena_ref graph_table;
    arena_ref counters[ARENA_SEGMENTS];
    struct arena_pool graph_pool, frame_pool;
    struct arena_switch control;
    arena_ref region; /* or 0 for the root */
};

_Static_assert(sizeof(struct arena_lane) <= 640, "the size of a lane's chunk in version 1");

/* In place of a CPU, with an enum frame_use added. */
#define FRAME_HAS_USE (UINT32_C(1) << 31)

/* A node of a lane's tree of sampled stacks. Frames count from 1; a parent precedes its child. */
struct arena_frame {
    uint64_t place; /* an address within the instruction; written last */
    uint64_t nanoseconds;
    uint32_t samples;
    uint32_t cpu; /* the CPU's number + 1 in an innermost frame, else NO_CPU */
    uint32_t parent;
    uint32_t child;
    uint32_t siblings[2]; /* a digital search tree on the hash of (place, cpu) */
};

#endif
