/* Points an instrumented module's hooks at its counters in the arena, until it is unloaded. */
#ifndef ARCTALLY_RUNTIME_MODULES_H
#define ARCTALLY_RUNTIME_MODULES_H

#include "lib/layout/abi.h"
#include "lib/profile/description.h"
#include "runtime/loader/objects.h"

/* What the runtime keeps of a module from its constructor to its destructor. */
struct attachment {
    struct arctally_services services;
    struct attachment *next_spare;
    struct object *object;
    const struct description *description;
    struct arena_instance *instance;
    bool is_woken;        /* its pads lead to stubs */
    bool was_woken_alone; /* when a thread came to its door, after the other modules */
};

/* `services` is what the module's code will call. The runtime's lock must be held. */
bool module_attach(struct arctally_module *module, struct object *object,
                   struct arctally_services services, struct failure *failure);

/* Has the hooks of a dormant module skip their counters, or count again. */
void module_set_asleep(const struct attachment *attachment, bool is_asleep);

unsigned attached_module_count(void);

/* NULL past the last. */
struct arctally_module *descriptor_at(const struct attachment *attachment, size_t index);

#endif
