/* Finds the modules that were built dormant, whose constructors do not ask for the runtime. */
#ifndef ARCTALLY_RUNTIME_DORMANT_H
#define ARCTALLY_RUNTIME_DORMANT_H

#include "arctally-abi.h"
#include "profile/table.h"

/* Appends to a LIST of struct arctally_module *. */
void list_dormant_modules(struct table *modules);

bool is_dormant(const struct arctally_module *module);

#endif
