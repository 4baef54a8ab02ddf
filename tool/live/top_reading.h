/* The totals of a profile at one moment. A child process reads them, since opening a profile frees
   nothing and ends the program on an error. */
#ifndef ARCTALLY_TOOL_LIVE_TOP_READING_H
#define ARCTALLY_TOOL_LIVE_TOP_READING_H

#include "tool/model/model.h"

#include <sys/types.h>

/* The same in every reading, which a function's index and its module's number are not. */
struct function_identity {
    struct module_id module;
    uint64_t address;
    uint64_t name_hash; /* only where the address is 0 */
};

struct function_totals {
    struct function_identity identity;
    uint32_t name, module; /* offsets in the reading's strings */
    struct figures figures;
};

struct reading_summary {
    uint64_t taken_ns; /* on the monotonic clock */
    uint64_t cost_ns;  /* the CPU time that it took */
    time_t time_of_day;
    uint64_t live_arenas, paused_arenas, epoch;
    bool has_ended; /* under `arctally record`, a run goes on between its instrumented programs */
    struct span cpu;
    uint64_t calls;
    uint32_t warning; /* the first, as an offset in the strings; 0 for none */
    uint32_t warning_count, function_count, strings_size;
};

struct reading {
    struct zone zone;
    struct reading_summary summary;
    struct table functions; /* struct function_totals, by identity */
    char *strings;
};

enum { READER_ERROR_SIZE = 4200 };

struct reader {
    pid_t child;
    int answer; /* can be read once the child has done its work */
    int errors;
};

/* `had_ended` is of the reading before. */
struct reader reader_start(const char *path, bool had_ended);
/* Returns NULL on a failure, with the lines for standard error in `error`. */
struct reading *reader_finish(struct reader reader, char error[READER_ERROR_SIZE]);
void reader_cancel(struct reader reader);
void reading_free(struct reading *reading);

#endif
