/* A profile as data: counts and samples by address, added up over any number of files and threads
   as they are read. */
#ifndef ARCTALLY_LIB_PROFILE_TALLY_H
#define ARCTALLY_LIB_PROFILE_TALLY_H

#include "description.h"
#include "ledger.h"

struct tally_module {
    struct module_id id;
    const char *path;
    uint32_t flags;
    uint64_t started_ns;
    const struct description *description; /* NULL if there is none */
    bool was_looked_up;
    uint64_t id_hash;
};

/* CPU time: that by which samples exceed the processes' own, that which they have missed, and
 * theirs. */
struct balance {
    uint64_t over, unsampled, sampled;
};

struct tally {
    struct zone zone;
    struct table modules; /* struct tally_module; number n is at index n - 1 */
    struct table threads; /* struct total_thread */
    /* These rows are sums over all threads, so their `thread` is 0. */
    union {
        struct {
            struct table entries;  /* struct total_entry */
            struct table arcs;     /* struct total_arc */
            struct table frames;   /* struct total_frame */
            struct table counters; /* struct total_counter */
            struct table measures; /* struct total_measure */
        };
        struct table rows[ROW_KINDS];
    };
    struct table causes;             /* struct total_cause */
    struct ledger ledger;            /* empty unless it `keeps_counts_by_thread` */
    struct table stamps, long_calls; /* empty unless it `keeps_times` */
    struct table strings;
    struct table thread_keys, paths;
    struct total_summary summary;
    /* Of the threads and snapshots that were not wanted. So a part is balanced as the whole is. */
    struct balance unread_time;
    uint64_t live_arenas;
    uint64_t doubtful_arenas; /* the live ones that are only not known to be dead */
    uint64_t paused_arenas;   /* the live ones in which every process is switched off */
    uint64_t epoch;           /* the command sets it from profile_epoch */
    int unrecorded_error;     /* why some process could store nothing at all, or 0 */

    /* Set these before reading. */
    int directory;       /* where module files are, or -1 */
    size_t thread_limit; /* threads past this many are summed by executable, region and rank */
    size_t record_limit; /* likewise, once the tables hold this many records */
    uint64_t only_arena; /* if not 0, only this arena's process `only_process` is read */
    uint32_t only_process;
    bool keeps_counts_by_thread, keeps_times;
    bool skips_meters;     /* an arena's stacks of library work and of the heap */
    bool stays_unbalanced; /* tally_balance_time is left to a later reader */
    /* Whether to read what this thread did in this region. NULL for all. */
    bool (*wants)(const struct total_thread *thread, const char *region, void *data);
    void *wants_data;
};

/* The tally must not move afterwards. It starts out summing all threads by executable. */
void tally_init(struct tally *tally);
void tally_release(struct tally *tally);
/* Gives it empty tables of rows and an empty ledger, in its own zone. */
void tally_clear_rows(struct tally *tally);

/* Those that add return 0 or NO_INDEX, and do nothing, once tally->zone is exhausted. */

/* The module's number, or 0. `path` may be empty if it will be given later. */
uint32_t tally_add_module(struct tally *tally, const struct module_id *id, const char *path,
                          uint32_t flags);
/* NULL for number 0. */
struct tally_module *tally_module(const struct tally *tally, uint32_t number);
const struct description *tally_description(const struct tally *tally, uint64_t place);

/* Reads the module's file if it has none yet. A file that isn't there is no failure. */
bool tally_describe(struct tally *tally, uint32_t number, struct failure *failure);
/* For a module that has counts, and so must have a description. Always returns false. */
bool fail_undescribed(const struct tally_module *module, struct failure *failure);

/* The thread's index. Its `host` and `region` come as strings instead. NO_INDEX if it
   is not wanted; nothing is added for that index. */
uint32_t tally_add_thread(struct tally *tally, struct total_thread thread, const char *host,
                          const char *region);
const char *tally_region(const struct tally *tally, const struct total_thread *thread);
const char *tally_host(const struct tally *tally, const struct total_thread *thread);

/* Any row but a frame is a series of words: its thread, its keys and its count. Each key is a
   place, or so small that it passes for one in no module. */
enum { MOST_ROW_KEYS = 2 };

static inline size_t key_count_of(enum row_kind kind)
{
    return kind == ROW_ARC ? 2 : 1;
}

static inline const uint64_t *keys_of(const struct tally *tally, const struct share *share)
{
    return (const uint64_t *)table_at(&tally->rows[share->kind], share->row) + 1;
}

/* Each returns the index of the row. */
uint32_t tally_add_count(struct tally *tally, enum row_kind kind, uint32_t thread,
                         const uint64_t *keys, uint64_t count);
uint32_t tally_add_frame(struct tally *tally, struct total_frame frame);

uint64_t tally_measure(const struct tally *tally, enum measure measure);

/* A struct total_cause with its strings. */
struct cause {
    enum wait_kind kind;
    const char *object;
    bool is_holder;
    enum wait_kind holder_kind;
    const char *holder_object;
    bool is_estimate, is_syscall, has_failed;
    uint32_t syscall_number;
};

/* Returns its ID. */
uint64_t tally_add_cause(struct tally *tally, struct cause cause);
/* One that the tally lacks is WAIT_OTHER. */
struct cause tally_cause(const struct tally *tally, uint64_t id);
/* Whether waits, or system calls, were recorded at all. */
bool tally_has_causes(const struct tally *tally, enum frame_use use);

void tally_add_summary(struct tally *tally, const struct total_summary *summary);
/* Returns what is to become of a thread's share of a frame. Without a ledger, the thread is
   NO_INDEX and the share is the whole. */
typedef struct share frame_reviser(const struct tally *tally, uint32_t thread, struct share share,
                                   const void *data);
/* The rows are added up anew, so that they equal the sum of their shares after rounding. */
void tally_revise_frames(struct tally *tally, frame_reviser *revise, const void *data);
/* A sample's weight is right only on average, so some processes have too much time and others too
   little. This sets the two against each other, and so makes the sum true. */
void tally_balance_time(struct tally *tally);
void tally_note_start(struct tally *tally, uint32_t executable, uint64_t started_ns);

/* The instrumented executable that gmon.out describes: the first to start, in its latest build.
   0 if there is none. */
uint32_t tally_main_executable(const struct tally *tally);

#endif
