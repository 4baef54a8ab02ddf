/* Sees the calls of malloc and its kin, for library work and for the heap. */
#ifndef ARCTALLY_RUNTIME_ALLOCATORS_H
#define ARCTALLY_RUNTIME_ALLOCATORS_H

#include "runtime/loader/rebinding.h"

/* To be rebound in the library that has malloc. What it lacks of these comes from another, which
   in turn calls malloc. */
extern struct rebinding_set allocator_functions;

#endif
