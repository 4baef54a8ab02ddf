/* What a profile directory says of its run as a whole: whether it is live, on or off, and reset. */
#ifndef ARCTALLY_LIB_STORE_RUN_STATE_H
#define ARCTALLY_LIB_STORE_RUN_STATE_H

#include "lib/layout/arena.h"

#include <stdbool.h>

/* These two are true unless the opposite is known. */
bool has_live_arena(int directory);
bool run_is_live(int directory);

/* The state in which the live run's processes start, or SWITCH_UNSET. It ends with the run. */
enum switch_state run_state(int directory);
int run_set_state(int directory, enum switch_state state);

/* A reset comes between these two. */
void profile_begin_reset(int directory);
void profile_end_reset(int directory);
/* Changes when counts are reset, or the run is replaced. Waits for a reset that is under way. */
uint64_t profile_epoch(int directory);

#endif
