/* One round of looking at every thread, and accounting for its time since the round before. */
#ifndef ARCTALLY_TOOL_OBSERVE_ROUNDS_H
#define ARCTALLY_TOOL_OBSERVE_ROUNDS_H

#include "looks.h"

/* It must not move. */
struct rounds {
    struct outlook outlook;
    uint64_t length_ns; /* from the start of the round before to that of the latest */
    uint64_t started_ns;
    pid_t command;
    uint32_t first_region;              /* of threads that have no lane */
    uint32_t first_origin;              /* the command's first thread, which has the elapsed time */
    uint32_t running, runnable, unseen; /* frames without a stack */
};

void rounds_begin(struct rounds *rounds, struct process_choice selection, int directory,
                  uint64_t id);
void run_round(struct rounds *rounds);

#endif
