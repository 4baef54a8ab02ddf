/* Instrumented modules: attaching them, and what the runtime keeps of each. */
#ifndef ARCTALLY_RUNTIME_MODULES_H
#define ARCTALLY_RUNTIME_MODULES_H

#include "lib/layout/abi.h"
#include "lib/profile/description.h"

/* One for each build that this process has attached, loaded still or not. */
struct known_module {
    struct known_module *next;
    struct description description;
    bool is_saved; /* in the profile directory */
};

const struct known_module *known_modules(void);

unsigned attached_module_count(void);

/* Writes the known modules' descriptions to another profile. */
int modules_save(int directory);

/* Attaches those that were built dormant, once the process has started. */
void modules_wake(bool at_start_up);

/* Held while modules attach and detach, regions change, and profiling starts and stops; never by a
   hook or a signal handler. It blocks signals, and returns the mask to restore. */
uint64_t modules_lock(void);
void modules_unlock(uint64_t mask);
void modules_forget_parent(void);

/* A module from its constructor to its destructor. */
struct attachment {
    struct arctally_services services;
    struct attachment *next_spare;
    struct object *object;
    const struct description *description;
    struct arena_instance *instance;
};

/* Called by each module's constructor. `at_start_up` is 0 under dlopen. */
__attribute__((visibility("default"))) void
attach_module(struct arctally_module *module, int at_start_up) __asm__(ARCTALLY_ATTACH_NAME);

#endif
