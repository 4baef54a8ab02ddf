/* Changes a module's code while threads run it, with no page ever writable and executable. */
#ifndef ARCTALLY_RUNTIME_CODE_PAGES_H
#define ARCTALLY_RUNTIME_CODE_PAGES_H

#include "lib/base/table.h"
#include "objects.h"

/* Writable memory within a branch's reach of all of the range, or as much of it as can be; or NULL.
 */
void *map_near(uint64_t start, uint64_t end, size_t size);

size_t whole_pages(size_t size);

/* For memory from map_near that no thread runs in yet. */
bool make_executable(void *start, size_t size);

/* Puts each patch in, or takes it out, wherever the code is as that expects. The patches are in the
   order of their addresses. `door` is what armed pads call. Returns how many were left as they are,
   or an error. The runtime's lock must be held. */
long rewrite_code(struct object *object, const struct table *patches, uint64_t door, bool wakes);

#endif
