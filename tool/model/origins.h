/* Goes through what each of the tally's threads did, in the terms of the model. That needs a
   profile that keeps some label. */
#ifndef ARCTALLY_TOOL_MODEL_ORIGINS_H
#define ARCTALLY_TOOL_MODEL_ORIGINS_H

#include "model.h"

struct received_calls {
    uint32_t function;
    uint64_t calls;
};

struct origin_reader {
    struct ledger_reader ledger; /* has the thread, and its shares of the frames */
    struct table calls;          /* struct received_calls; a function can come more than once */

    const struct model *model;
    uint32_t *entry_functions;
    uint64_t *outside_calls; /* each function's that no thread has had yet */
    int64_t *remainders;
};

struct origin_reader origins_read(const struct model *model, struct zone *scratch);
bool origins_next(struct origin_reader *reader);

#endif
