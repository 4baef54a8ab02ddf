/* Instrumented modules: the runtime's one exported function, and what it keeps of each. */
#ifndef ARCTALLY_RUNTIME_MODULES_H
#define ARCTALLY_RUNTIME_MODULES_H

#include "arctally-abi.h"
#include "profile/description.h"

/* One for each build that this process has attached, loaded still or not. */
struct known_module {
    struct known_module *next;
    struct description description;
    bool is_saved; /* in the profile directory */
};

const struct known_module *known_modules(void);

/* A module from its constructor to its destructor. */
struct attachment {
    struct attachment *next_spare;
    struct object *object;
    const struct description *description;
    struct arena_instance *instance;
};

/* Called by each module's constructor. `at_start_up` is 0 under dlopen. */
__attribute__((visibility("default"))) void
attach_module(struct arctally_module *module, int at_start_up) __asm__(ARCTALLY_ATTACH_NAME);

#endif
