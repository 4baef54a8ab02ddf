/* Turns the plugin's records in a module's file, and what the linker made of its calls, into the
   module's description. */
#ifndef ARCTALLY_RUNTIME_DESCRIBE_H
#define ARCTALLY_RUNTIME_DESCRIBE_H

#include "lib/profile/description.h"
#include "runtime/loader/objects.h"

/* `file` gets the module file's contents, in `zone`. */
bool describe_module(struct object *object, struct zone *zone, struct bytes *file,
                     struct failure *failure);

#endif
