/* The contract between instrumented code, which the plugin writes, and the runtime. */
#ifndef ARCTALLY_LIB_LAYOUT_ABI_H
#define ARCTALLY_LIB_LAYOUT_ABI_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#define ARCTALLY_ATTACH_NAME "__arctally_attach_v2"
#define ARCTALLY_RUNTIME_NAME "libarctally.so.2"
#define ARCTALLY_RECORDS_SECTION ".arctally.records"
/* Strings, not loaded: the compiler, the mode, and each option that shapes the code. */
#define ARCTALLY_OPTIONS_SECTION ".arctally.options"
/* A dormant module has this note. Its value is an int32_t: the distance to its arctally_module. */
#define ARCTALLY_NOTE_OWNER "arctally"
#define ARCTALLY_NOTE_DORMANT 1
/* It has this too, whose value is an arctally_door_note. The types between are of other doors. */
#define ARCTALLY_NOTE_DOOR 4
/* For these, getauxval returns the entry points of a runtime that the loader does not know of. */
#define ARCTALLY_KEY_OF_SERVE 0x61726300
#define ARCTALLY_KEY_OF_ATTACH 0x61726301
/* No call to a function whose symbol starts with this is counted. */
#define ARCTALLY_OWN_PREFIX "__arctally_"
/* The runtime finds these in the section headers: GNU ld would export their __start_ symbols. */
#define ARCTALLY_COUNTERS_SECTION "arctally_counters"
#define ARCTALLY_BASES_SECTION "arctally_bases"
/* mold would keep all of these two under a C name. */
#define ARCTALLY_MODULES_SECTION ".arctally.modules"
#define ARCTALLY_ORIGINS_SECTION ".arctally.origins2"
/* In a static link, the wrappers of watched functions: see runtime/arch/wrapper.S. */
#define ARCTALLY_WRAPPERS_SECTION ".arctally.wrappers"
/* Only objects of another contract have this. */
#define ARCTALLY_FOREIGN_SECTION ".arctally.origins"

enum {
    /* A base word points this far into its group of counters, so that one signed byte reaches
       more of them. */
    ARCTALLY_BASE_BIAS = 128,
    /* Distinct indirect arcs that a module can hold before the runtime is attached. */
    ARCTALLY_EARLY_ARCS = 128,
    /* A bucket's byte offset is ((target << ARCTALLY_HASH_SHIFT) + salt) & mask. Eight bytes of
       code are one bucket, so a site's targets that lie close together never share one. */
    ARCTALLY_HASH_SHIFT = 2,
    ARCTALLY_SALT_FACTOR = 0x61c88647,
    /* A probe leaves an arc with this count to the runtime, which may then put its target in the
       site's cache. So the cache gets a busy target, and not the first. */
    ARCTALLY_CALLS_BEFORE_CACHING = 127,
};

/* It spreads the sites over the table. */
static inline uint32_t arctally_salt_of_site(uint64_t site)
{
    return (uint32_t)site * ARCTALLY_SALT_FACTOR;
}

struct arctally_early_arc {
    uint64_t site, target, count;
};

struct arctally_services {
    void (*moncontrol)(int mode);
};

/* Dormant code with hooks falls asleep when a second thread enters it, or after this many entries.
   Until then it counts, since a module that is not dormant may yet wake it at start-up. */
#define ARCTALLY_ENTRIES_BEFORE_SLEEP (1 << 20)
/* Its counter_slot from then on, by which dormant code knows to skip its counters: threads would
   fight over their cache lines. To other code it still names a word that is zero. */
#define ARCTALLY_ASLEEP_X86_64 INT64_C(0x40)
#define ARCTALLY_ASLEEP_AARCH64 (INT64_C(1) << 62 | 8)
/* Set in both slots until the runtime attaches. A load ignores the top byte of an address. */
#define ARCTALLY_UNATTACHED_AARCH64 (INT64_C(1) << 61)

/* Each object defines one in ARCTALLY_MODULES_SECTION, weakly, and the linker binds all hooks to
   the first. A part whose symbols were made local keeps its own, so the runtime attaches them all.

   A counter lives at base word + thread's delta + a constant. Until the runtime attaches, both
   slots name a word of the thread control block that is zero, and the base words point at the
   module's own counters. */
struct arctally_module {
    int64_t counter_slot; /* offset of the thread's delta from the thread pointer */
    int64_t table_slot;   /* likewise, of its struct graph_table pointer */
    uint64_t enter;       /* slow paths that preserve registers, or 0: see runtime/arch */
    uint64_t indirect;
    uint64_t system_call;
    void (*detach)(struct arctally_module *);
    void *runtime_data; /* once attached, it starts with a struct arctally_services */
    /* Code that is sure to be in an executable reads the delta from a thread-local word of its own.
       This is that word's offset from the thread pointer, from the first entry of such code on. */
    int64_t local_slot;
    struct arctally_early_arc *early_arcs; /* once there is one */
    uint64_t early_arcs_lost;
    /* The rest serves code that runs before the module is relocated, or with no thread pointer. */
    uint64_t self; /* its own address */
    uint64_t has_thread_pointer, early_word, scratch_counters;
    uint64_t zero_words[2];
};

/* A pad is one instruction that changes nothing but the flags, so that no thread is ever in the
   middle of it. On x86-64 it tests eax against any number. So a distance can be written there at
   leisure, and one more byte then makes it a call or a jump, while threads run through it. */
#define ARCTALLY_PAD_X86_64 0xa9, 0x00, 0x00, 0x00, 0x00
/* Prefixes that do nothing make a call through a register this long, so that a direct call with the
   same first byte can take its place. */
enum { ARCTALLY_LONG_CALL_SIZE_X86_64 = 6, ARCTALLY_IDLE_PREFIX_X86_64 = 0x2e };
#define ARCTALLY_PAD_AARCH64 0x1f, 0x20, 0x03, 0xd5

/* Each field is the distance from itself. */
struct arctally_door_note {
    int32_t code; /* what an armed pad calls */
    int32_t door;
};

enum arctally_door_state {
    ARCTALLY_DOOR_SHUT,
    ARCTALLY_DOOR_HELD, /* shut, while the keeper writes to the module's code */
    ARCTALLY_DOOR_AJAR, /* one thread waits at it, and the others pass by */
    ARCTALLY_DOOR_OPEN, /* all threads wait, so that no call goes uncounted */
};

/* A door's time is that of CLOCK_REALTIME_COARSE, in about eighths of a second. */
enum { ARCTALLY_LEASE_SHIFT = 27, ARCTALLY_LEASE_TICKS_PER_SECOND = 8, ARCTALLY_LEASE = 8 };

/* Where a thread that has come by an armed pad meets the keeper, which is the process that wakes
   this one from outside. The thread makes no system call until it is admitted, since only the
   keeper can see its seccomp filters. Then it calls the runtime; or if there is none yet, it maps
   memory for one and knocks again. It gives up once the keeper has stopped renewing the lease. */
struct arctally_door {
    /* Its own address, from the module's constructor to its destructor. That one then waits for the
       board's lease to end, and for this one, so the keeper never writes to a module that is gone.
     */
    uint64_t self;
    uint8_t state;
    uint8_t admits_all;
    uint8_t has_lapsed;         /* a thread has given up */
    uint32_t keeper;            /* a number that it has chosen */
    uint64_t knock;             /* the thread pointer of a thread that waits, or 0 */
    uint64_t clock;             /* the address of the vDSO's clock_gettime */
    uint64_t admitted;          /* the keeper's copy of `knock`; the thread clears both */
    uint64_t summons;           /* the runtime's struct summons, or 0 */
    uint32_t lease_end;         /* or 0 */
    uint64_t stubs, stubs_size; /* where the runtime leads the module's pads */
    uint64_t board; /* the process's struct arctally_board, or 0 where nothing can be unloaded */
    uint64_t code_size, size;
    int64_t memory; /* so many bytes, which start with that much code; or an error */
};

/* A lease that keeps all modules loaded, for the moment in which the keeper writes a door's. It
   needs memory that is there before any runtime, and whenever the dynamic loader runs a destructor.
   So it lies in that one's ELF header: in e_ident's padding, e_entry and e_flags, which have no use
   by then. A write from outside gives the process a copy of that page, as for a breakpoint. */
struct arctally_board {
    unsigned char identification[12];
    uint32_t keeper;
    uint64_t type_and_version;
    uint64_t clock;
    uint64_t table_offsets[2];
    uint32_t lease_end;
};

/* One routine waits for either lease. */
#define ARCTALLY_IS_AS_IN_DOOR(field)                                                              \
    (offsetof(struct arctally_board, field) == offsetof(struct arctally_door, field))
static_assert(ARCTALLY_IS_AS_IN_DOOR(keeper) && ARCTALLY_IS_AS_IN_DOOR(clock) &&
                  ARCTALLY_IS_AS_IN_DOOR(lease_end),
              "a board is read as a door");

/* One indirect arc of one thread. A probe compares `target` and `site`, and bumps `count`. */
struct graph_chain {
    uint64_t target;
    uint64_t site; /* written last; 0 is a free entry */
    uint64_t count;
    uint32_t next; /* index into the overflow pool; 0 ends the chain */
    uint16_t site_mapping, target_mapping;
};

/* Set in `site` to keep a probe from matching: the runtime checks the mappings first. */
#define GRAPH_CHAIN_DOUBTED (UINT64_C(1) << 63)

/* The buckets, a power of two of struct graph_chain, follow directly. */
struct graph_table {
    uint64_t mask; /* (buckets - 1) * sizeof(struct graph_chain) */
    uint64_t entries;
    uint64_t chain_walks;
    uint64_t spare;
};

enum arctally_function_flag {
    ARCTALLY_CLONE = 1 << 0,    /* the optimizer's copy of the function that `name` names */
    ARCTALLY_PART = 1 << 1,     /* a clone that holds the body's tail; its head calls it */
    ARCTALLY_THUNK = 1 << 2,    /* adjusts `this` and goes on to the function itself */
    ARCTALLY_UNHOOKED = 1 << 3, /* a thunk that holds no counter at all */
    ARCTALLY_RESOLVER = 1 << 4,
    ARCTALLY_OUTSIDE = 1 << 5,  /* the stand-in for callers in plain code */
    ARCTALLY_MISNAMED = 1 << 6, /* its symbol for gprof is not exactly `name` */
    ARCTALLY_EXCLUDED = 1 << 7, /* by a filter: it has no hooks, and calls to it are left out */
    ARCTALLY_SCOPE_IS_UNIT = 1 << 8, /* its origin's counters stand for its `scope` */
    ARCTALLY_LAST_OF_ORIGIN = 1 << 10,
    ARCTALLY_HAS_BLOCKS = 1 << 11, /* an arctally_blocks_record follows its strings */
    /* It has pads and no hooks, and the runtime numbers its counters. Its record's `counter` is 1 +
       the offset of its entry pad, and a site's is the number of the target's register. */
    ARCTALLY_HAS_PADS = 1 << 12,
    ARCTALLY_IS_UNOPTIMIZED = 1 << 13, /* only with blocks: each line has kept its own code */
};

/* In ARCTALLY_ORIGINS_SECTION, one for each section of code. It is loaded, so that every linker
   discards it with that code. The records hold no relocation, since gold keeps them all, and
   refuses one that names discarded code. An address is relative to its own field. */
struct arctally_origin {
    int64_t records; /* the first of them */
    int64_t counters;
    int32_t code, cold_code;
    uint64_t names; /* a hash of them, to tell apart modules that have no build ID */
};

/* In ARCTALLY_RECORDS_SECTION, which is not loaded. Its addresses are offsets from those in its
   origin. The sites follow, then the name and the source
   file, each ended by a NUL. */
struct arctally_function_record {
    uint32_t record_size; /* with all that follows; a multiple of 8 */
    uint32_t flags;
    uint64_t address, cold_address;
    uint64_t counter; /* 0 if only instrumented code can call it */
    uint64_t scope;   /* tells static functions of one name apart; 0 if public */
    uint32_t size, cold_size;
    uint32_t line;
    uint32_t site_count;
};

enum arctally_site_flag {
    ARCTALLY_INDIRECT = 1 << 0,
    /* `counter` holds a target, once the runtime has put one there, and the next counter the calls
       to it. Calls to other targets go to the graph_chain table. */
    ARCTALLY_CACHED = 1 << 1,
    ARCTALLY_IN_COLD_CODE = 1 << 2,
    ARCTALLY_TAIL_CALL = 1 << 3,
    /* These three are for functions with pads. */
    ARCTALLY_KEEPS_SCRATCH = 1 << 4, /* the scratch registers are in use there */
    ARCTALLY_TARGET_IN_REGISTER = 1 << 5,
    ARCTALLY_FOLLOWS_PAD = 1 << 6, /* which ends at its address */
    /* No call is here, but a pad that counts nothing. With ARCTALLY_TAIL_CALL it is the entry's. */
    ARCTALLY_ONLY_PAD = 1 << 7,
};

/* A site's flags hold, from this bit up, the signed distance from its address to its call
   instruction. */
enum { ARCTALLY_CALL_DISTANCE_SHIFT = 8 };

struct arctally_site_record {
    /* Direct: the call instruction, from which the runtime reads what the linker bound it to.
       Indirect: the `site` of its graph_chain entries. */
    uint64_t address;
    uint64_t counter; /* 0 where the graph_chain table does the counting */
    uint32_t line;
    uint32_t flags;
};

/* At a multiple of 8. Its flows follow, and then its stretches. */
struct arctally_blocks_record {
    uint32_t flow_count, stretch_count;
};

#define ARCTALLY_FLOW_IS_COUNTER UINT32_MAX
#define ARCTALLY_FLOW_SUBTRACTS (UINT32_C(1) << 31)

/* How often control passed some point: the sum of two earlier flows, or their difference if
   `second` has ARCTALLY_FLOW_SUBTRACTS. If `second` is ARCTALLY_FLOW_IS_COUNTER, it is the counter
   `first`. No two flows name one counter. */
struct arctally_flow {
    uint32_t first, second;
};

static inline uint32_t second_flow(struct arctally_flow flow)
{
    return flow.second & ~ARCTALLY_FLOW_SUBTRACTS;
}

enum arctally_stretch_flag {
    ARCTALLY_STRETCH_IS_COLD = 1 << 0,
    ARCTALLY_STRETCH_IS_OPAQUE = 1 << 1, /* an asm statement or a rep instruction, counted as one */
    ARCTALLY_STRETCH_HAS_NO_LINE = 1 << 2, /* the line table gives it that of the code before it */
    ARCTALLY_STRETCH_IS_FIRST = 1 << 3,    /* of its function; the runtime sets this */
    /* Its address is the last of a call. The runtime adds the instructions of any PLT stub. */
    ARCTALLY_STRETCH_CALLS_SYMBOL = 1 << 4,
    ARCTALLY_STRETCH_BEGINS_LAST_ONLY = 1 << 5, /* of the lines that lines_begun takes in */
};

/* The instructions that one source line has in one block. */
struct arctally_stretch_record {
    uint64_t address; /* within one of them; from the start of the function, or of its cold code */
    uint32_t flow;
    uint16_t instructions;
    /* A run of its line begins here, and of those that it is inlined at, up to this many. */
    uint8_t lines_begun;
    uint8_t flags;
};

#endif
