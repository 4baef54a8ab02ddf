/* Tells which shares of two snapshots are the same running sum. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_COUNTERS_H
#define ARCTALLY_TOOL_INPUT_LOG_COUNTERS_H

#include "profile.h"

struct counter_keys {
    const struct tally *tally;
    uint64_t *threads, *frames;
};

/* The tally's modules need their descriptions. The keys are the same in every epoch. */
struct counter_keys counter_keys_of(const struct tally *tally, struct zone *zone);

/* The calls from one site to an import are one counter, whatever their target: which code an import
   stands for may only be known when the program exits. So several shares can have one key. */
uint64_t counter_key(const struct counter_keys *keys, uint32_t thread, const struct share *share);
bool is_import_site(const struct tally *tally, uint64_t site);

/* What `value` adds to the most that its counter has been, which it then becomes. A running program
   is not read in one instant, so a count can seem to fall a little. */
uint64_t rise_above(uint64_t *peak, uint64_t value);

#endif
