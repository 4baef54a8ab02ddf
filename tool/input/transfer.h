/* Moves shares from one tally to another, which numbers its modules, threads and rows in its own
 * way. */
#ifndef ARCTALLY_TOOL_INPUT_TRANSFER_H
#define ARCTALLY_TOOL_INPUT_TRANSFER_H

#include "lib/profile/tally.h"

struct transfer {
    struct tally *to;
    const struct tally *from;
    uint32_t *modules, *frames; /* each turns a number of `from` into one of `to` */
};

/* Gives `to` all the modules, causes and frames, with no time. A description is shared and not
 * copied. */
struct transfer transfer_begin(struct tally *to, const struct tally *from, struct zone *scratch);
uint64_t transfer_place(const struct transfer *transfer, uint64_t place);
/* The thread's index in `to`, or NO_INDEX if that does not want it. */
uint32_t transfer_thread(const struct transfer *transfer, uint32_t thread);
/* `thread` is an index in `to`. */
void transfer_share(const struct transfer *transfer, uint32_t thread, struct share share);
/* Copies stamps and long calls. `threads` has the index in `to` of each of their origins. */
void transfer_times(const struct transfer *transfer, const uint32_t *threads);

#endif
