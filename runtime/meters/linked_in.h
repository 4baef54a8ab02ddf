/* Reaches the functions that are linked into the executable, and so are called through no slot of
   the loader's. It needs the executable's symbol table. The runtime's lock must be held. */
#ifndef ARCTALLY_RUNTIME_LINKED_IN_H
#define ARCTALLY_RUNTIME_LINKED_IN_H

#include <stdbool.h>

/* For a static link. */
bool bind_linked_strings(void);

bool bind_linked_allocator(void);

/* Whether the executable has one of the known allocators under names of its own, beside malloc. */
bool has_second_allocator(void);

#endif
