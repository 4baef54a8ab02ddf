/* Named regions. The functions that begin and end one need the runtime's lock, and return an error
 * or 0. */
#ifndef ARCTALLY_RUNTIME_REGIONS_H
#define ARCTALLY_RUNTIME_REGIONS_H

#include <stdbool.h>
#include <stdint.h>

/* Records the process's root region and rank in a new arena. */
void regions_init(void);

/* Unless it `is_alone`, a region of the main thread covers the threads that have begun none. After
 * an error the thread is in the region that it was in. */
int region_begin(const char *name, bool is_alone);
/* After an error the thread has left the region, but some of the region's counts go to the outer
 * one. */
int region_end(void);

/* To the innermost region of the calling thread, which has to be in one. */
void region_add_iterations(uint64_t count);
/* Whether the calling thread has begun one. */
bool is_in_region(void);
/* Whether the latest change of region took other threads along. */
bool has_led_others(void);

void regions_continue_in_child(void);

#endif
