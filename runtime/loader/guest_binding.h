/* The keeper copies the runtime into a process, and adds its address to its own pointers. The rest
   of the loader's work is done here, by the first thread that comes. */
#ifndef ARCTALLY_RUNTIME_GUEST_BINDING_H
#define ARCTALLY_RUNTIME_GUEST_BINDING_H

#include "lib/profile/identity.h"

/* Nothing else of a guest may run until this has returned true. */
bool bind_guest(void);

/* The runtime's own. */
struct module_image guest_image(void);

#endif
