/* Leads an allocator's functions to their replacements by a jump at the start of each. That sees
   every call, and changes no address. The runtime's lock must be held. */
#ifndef ARCTALLY_RUNTIME_DIVERSIONS_H
#define ARCTALLY_RUNTIME_DIVERSIONS_H

#include "lib/base/span.h"
#include "runtime/loader/objects.h"

/* Where a module has the function of that name; empty if it has none. */
typedef struct span code_finder(const char *name, const void *data);

/* Diverts all that the module has, or none. Only allocators that are known to call out are taken:
   the callers of a simpler one might count on registers that it leaves alone. */
bool divert_allocator(struct object *object, bool is_glibc, code_finder *find, const void *data);

/* Whether that has got as far as changing code. */
bool has_diversions(void);

/* Takes the jumps out, or puts them back. Returns whether they are in. */
bool switch_diversions(bool is_on);

#endif
