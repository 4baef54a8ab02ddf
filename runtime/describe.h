/* Turns the plugin's records in a module's file, and what the linker made of its calls, into the
   module's description. */
#ifndef ARCTALLY_RUNTIME_DESCRIBE_H
#define ARCTALLY_RUNTIME_DESCRIBE_H

#include "objects.h"
#include "profile/description.h"

/* The module's own counters. */
struct counter_range {
    uint64_t address; /* link-time */
    uint64_t count;
};

/* `file` gets the module file's contents, in `region`. */
bool describe_module(struct object *object, struct counter_range counters, struct region *region,
                     struct bytes *file, struct failure *failure);

#endif
