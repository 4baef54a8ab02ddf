/* Where instrumented modules enter the runtime. The first to do so starts profiling. */
#ifndef ARCTALLY_RUNTIME_ATTACH_H
#define ARCTALLY_RUNTIME_ATTACH_H

#include "lib/layout/abi.h"

#include <stdbool.h>

/* Called by each module's constructor. `at_start_up` is 0 under dlopen. */
__attribute__((visibility("default"))) void
attach_module(struct arctally_module *module, int at_start_up) __asm__(ARCTALLY_ATTACH_NAME);

/* What getauxval says for one of the keys of a guest. A runtime that is loaded beside a guest has
   to pass all calls on to it. */
uint64_t find_guest(uint64_t key);

/* Returns whether this call has attached it. The runtime's lock must be held. */
bool attach_or_say(struct arctally_module *module, bool at_start_up);

/* Attaches the modules that were dormant. The process must have started. */
void modules_wake(bool at_start_up);

#endif
