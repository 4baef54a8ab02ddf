/* The totals of a profile at one moment. A thread reads them, so that the keys are served
 * meanwhile. */
#ifndef ARCTALLY_TOOL_LIVE_TOP_READING_H
#define ARCTALLY_TOOL_LIVE_TOP_READING_H

#include "tool/model/model.h"

#include <pthread.h>
#include <time.h>

struct function_totals {
    uint64_t identity; /* the same in every reading, which a function's index is not */
    const char *name, *module;
    bool has_address;
    struct figures figures;
};

struct reading_summary {
    uint64_t taken_ns; /* on the monotonic clock */
    uint64_t cost_ns;  /* the CPU time that it took */
    time_t time_of_day;
    uint64_t live_arenas, paused_arenas, epoch;
    bool has_ended; /* under `arctally record`, a run goes on between its instrumented programs */
    struct figures whole;
    const char *warning; /* the first, or "" */
    uint32_t warning_count;
};

struct reading {
    struct zone zone;
    struct reading_summary summary;
    struct table functions; /* struct function_totals, by identity */
};

/* It can't move from the start to the finish. */
struct reader {
    const char *path;
    struct model_scope scope;
    struct source_cache *sources; /* the same for all readings */
    bool had_ended;               /* of the reading before */
    int done;                     /* a descriptor that can be read once the work is done */
    pthread_t thread;
    struct reading *reading;
    struct failure failure;
};

/* Each sets the reader's error on a failure, and then returns false or NULL. */
bool reader_start(struct reader *reader);
struct reading *reader_finish(struct reader *reader);

void reading_free(struct reading *reading);

#endif
