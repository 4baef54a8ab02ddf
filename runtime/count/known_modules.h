/* The description of each build that this process has attached, whether or not it is still loaded.
 */
#ifndef ARCTALLY_RUNTIME_KNOWN_MODULES_H
#define ARCTALLY_RUNTIME_KNOWN_MODULES_H

#include "lib/profile/description.h"
#include "runtime/loader/objects.h"

struct known_module {
    struct known_module *next;
    struct description description;
    bool is_saved; /* in the profile directory */
};

/* The head of the list, which only grows, and so can be read without a lock. */
const struct known_module *known_modules(void);

/* Finds the object's description in the list or in the profile, or else makes and saves it. NULL on
 * failure. The runtime's lock must be held. */
const struct known_module *get_to_know(struct object *object, struct failure *failure);

/* Writes the descriptions to another profile. */
int known_modules_save(int directory);

#endif
