/* Names the data at an address of an observed process. */
#ifndef ARCTALLY_TOOL_OBSERVE_VARIABLES_H
#define ARCTALLY_TOOL_OBSERVE_VARIABLES_H

#include "tool/record/trace_modules.h"

struct variable {
    const struct traced_module *module;
    uint64_t address; /* at link time */
    const char *name; /* the module and the address, where no symbol covers it */
    uint64_t offset, size;
    bool is_std; /* it belongs to the C++ library */
};

/* NULL if the address is not in a module's data. It is valid until the next call. */
const struct variable *variable_at(const struct code_map *map, uint64_t address);

#endif
