/* The modules that wait for profiling to start. The runtime's lock must be held. */
#ifndef ARCTALLY_RUNTIME_DORMANT_H
#define ARCTALLY_RUNTIME_DORMANT_H

#include "lib/base/table.h"
#include "lib/layout/abi.h"
#include "lib/profile/identity.h"

/* Appends to a LIST of struct arctally_module *. */
void list_dormant_modules(struct table *modules);

/* Has their doors lead to this runtime; with `admits_all`, for every thread and with no keeper. */
void tell_doors(bool admits_all);
void tell_door(const struct module_image *image, bool admits_all);

/* Whether the program links the runtime and is not dormant. A library need not wait for such a
   program's constructor, and so miss the calls of its own. */
bool will_program_start(void);

/* Before profiling has started, or after sleep: returns whether the module is one of them from now
 * on. */
bool stays_dormant(struct arctally_module *module);

#endif
