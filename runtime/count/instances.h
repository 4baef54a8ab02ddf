/* Where a module's counters are in the arena, and what its imports are bound to. Callers hold the
   dynamic loader's lock, as constructors and destructors do. */
#ifndef ARCTALLY_RUNTIME_INSTANCES_H
#define ARCTALLY_RUNTIME_INSTANCES_H

#include "lib/profile/description.h"
#include "runtime/loader/objects.h"
#include "runtime/loader/rebinding.h"

/* Loading a module again with the same bindings gives the same instance. NULL if there is no
   room. */
struct arena_instance *instance_for(struct object *object, const struct description *description,
                                    uint32_t flags);

/* Replaces the expected bindings with those that the loader has made by now. */
void instance_refresh(struct arena_instance *instance, struct object *object,
                      const struct description *description);

/* Records where the PLT stubs lead that a non-PIE executable hands out as function addresses. */
void record_canonical_stubs(struct object *executable);

/* Likewise for the replacements of a set, which programs often call through pointers. */
void record_forwards(struct rebinding_set *set);

/* The address of the instance's counters in the common block. A thread's are at its delta. */
static inline uint64_t common_counters(const struct arena_instance *instance)
{
    return (uintptr_t)arena_at(arena->segments[instance->segment].common) + instance->offset;
}

#endif
