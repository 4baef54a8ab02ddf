/* Goes through a log, and gives what each snapshot added to those before it. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_HISTORY_H
#define ARCTALLY_TOOL_INPUT_LOG_HISTORY_H

#include "log_file.h"
#include "tool/model/model.h"

struct logged_function {
    uint64_t key;
    const char *name, *module, *file; /* NULL until a record names it */
    uint32_t line;
    uint32_t flags; /* enum log_function_flag */
};

/* Calls have no CPU. */
struct log_gain {
    uint32_t function; /* an index into the history's */
    uint64_t cpu;
    struct figures figures;
};

struct log_step {
    struct log_snapshot snapshot;
    uint64_t elapsed_ns; /* since the snapshot before; 0 for the first, or if the clock went back */
    bool starts_afresh;  /* an earlier snapshot is there, but none of this epoch */
};

struct log_history {
    struct log_reader reader;
    struct table functions; /* struct logged_function; they keep their places after a rewind */
    struct table peaks;

    /* Of the latest snapshot. */
    struct log_step step;
    struct table gains; /* struct log_gain */
    struct log_record record;
};

bool log_history_start(struct log_history *history, struct zone *zone, int fd,
                       struct failure *failure);
void log_history_rewind(struct log_history *history);
/* Goes on to the next snapshot. At the end, or with reader.error set, returns false. */
bool log_history_next(struct log_history *history);

#endif
