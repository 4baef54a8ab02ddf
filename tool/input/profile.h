/* A profile opened for a command, from a directory or from an interval of a snapshot log. */
#ifndef ARCTALLY_TOOL_INPUT_PROFILE_H
#define ARCTALLY_TOOL_INPUT_PROFILE_H

#include "lib/base/text.h"
#include "lib/profile/calls.h"
#include "selection.h"
#include "tool/symbols/source_cache.h"

/* What came after snapshot `from`, up to snapshot `to`. Snapshot 0 is the start of the counts. */
struct snapshot_range {
    uint64_t from, to;
};

#define LAST_SNAPSHOT UINT64_MAX

/* What tells a sample from another of the same stack. A request keeps any set of these apart, and
   each combination of their values is then one of the tally's threads. A CPU is always kept. */
enum label {
    LABEL_REGION = 1 << 0, /* and rank; either of the others keeps these too */
    LABEL_THREAD = 1 << 1, /* and process */
    LABEL_SNAPSHOT = 1 << 2,
    ALL_LABELS = LABEL_REGION | LABEL_THREAD | LABEL_SNAPSHOT,
};

/* A source that lacks one of these refuses to open. */
enum profile_need {
    NEEDS_STACKS = 1 << 0, /* with arcs and addresses */
    NEEDS_DIRECTORY = 1 << 1,
    NEEDS_TIMES = 1 << 2, /* stamps and long calls */
};

/* In nanoseconds from the start of the run. An `until` of 0 is its end. */
struct stretch_of_time {
    uint64_t since, until;
};

/* Zeroed, it asks for all of any source, summed. */
struct profile_request {
    unsigned labels, needed_labels; /* the first are kept where the source has them */
    unsigned needs;
    bool allows_empty, stays_unbalanced;
    bool keeps_times; /* where the source has them */
    struct stretch_of_time stretch;
    struct selection *selection;  /* or NULL */
    struct snapshot_range range;  /* a `to` of 0 is the last */
    struct source_cache *sources; /* one that outlives the profile, or NULL */
};

struct snapshot {
    uint64_t number, time_ns;
    uint64_t elapsed_ns; /* since the one before; 0 for the first, or if the clock went back */
    bool starts_afresh;  /* an earlier snapshot is there, but none of this epoch */
    bool was_paused;     /* profiling was off for some of the time since the one before */
};

/* All zero for a directory. */
struct timeline {
    struct snapshot_range range;
    uint64_t from_ns, to_ns; /* the times of its ends; 0 for snapshot 0 */
    struct table snapshots;  /* struct snapshot */
};

/* The time under a frame, from a source that gives this in place of stacks. Such a frame is a root,
   and the profile does not say how the totals of two frames overlap. */
struct stated_total {
    uint32_t thread, frame;
    uint64_t self_ns, self_samples, total_ns, total_samples;
};

struct profile {
    const char *path;
    struct profile_request request;
    unsigned labels; /* those of the request, less any that its source has added up */
    bool has_stacks; /* and arcs and addresses; without them, it knows only whole functions */
    struct tally tally;
    struct call_graph graph;
    struct source_cache *sources; /* a directory's are read only when they are needed */
    bool *has_read_sources;       /* by module number; NULL at first */
    struct table warnings;        /* const char * */
    struct timeline timeline;
    uint64_t start_ns; /* since 1970: when its first process started, or was woken */
    /* By frame, a bit for each way by tail calls that a filter of stacks has dropped; or NULL. */
    uint64_t *dropped_copies;
    /* struct share: the CPU time of each frame before any was filtered out; or empty. Counts stay
       whole, so it takes all of the samples to share them among stacks. */
    struct table whole_times;
    /* From index_blocks, for a small part of a large profile; or NULL. With it, no time goes into
       the flows of the functions that did not run. */
    const struct table *block_index;
    struct table stated_totals; /* struct stated_total; empty where stacks give the totals */
};

static inline struct total_frame *tally_frame(const struct tally *tally, size_t row)
{
    return table_at(&tally->frames, row);
}

/* NULL if the share is of another kind of row. */
static inline struct total_frame *frame_of_share(const struct tally *tally,
                                                 const struct share *share)
{
    return share->kind == ROW_FRAME ? tally_frame(tally, share->row) : NULL;
}

/* The one of tally_main_executable, or NULL. */
static inline const struct tally_module *main_module(const struct tally *tally)
{
    return tally_module(tally, tally_main_executable(tally));
}

/* NULL if no site is at that place. */
static inline const struct module_site *tally_site(const struct tally *tally, uint64_t place)
{
    return site_at(tally_description(tally, place), place_address(place));
}

static inline bool is_indirect_site(const struct module_site *site)
{
    return site && (site->kind == SITE_INDIRECT || site->kind == SITE_CACHED);
}

/* With nothing read yet. */
struct profile *profile_new(const char *path, struct profile_request request);
/* Starts its tally anew, as the request asks. */
void profile_clear(struct profile *profile);
/* Gives back all that was made from it too. Takes NULL. */
void profile_close(struct profile *profile);

static inline struct zone *profile_zone(struct profile *profile)
{
    return &profile->tally.zone;
}

static inline bool has_snapshots(const struct profile *profile)
{
    return profile->timeline.range.to != 0;
}

/* Whether its time is only a part of that of its counted calls. */
static inline bool has_part_of_time(const struct profile *profile)
{
    return profile->request.stretch.since || profile->request.stretch.until ||
           profile->dropped_copies;
}

/* For a filter that is about to drop samples. */
void keep_whole_times(struct profile *profile);

static inline bool keeps_label(const struct profile *profile, enum label label)
{
    return profile->labels & label;
}

/* A warning that it has already is not added again. */
void profile_warn(struct profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void print_warnings(const struct profile *profile);
/* For a command that reads several profiles. */
void print_named_warnings(const struct profile *profile);

#endif
