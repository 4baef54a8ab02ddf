/* What the dynamic loader knows, read from the loaded objects themselves: dlsym would call the
   program's malloc and change what dlerror says. None of this is for signal handlers. */
#ifndef ARCTALLY_RUNTIME_DYNAMIC_H
#define ARCTALLY_RUNTIME_DYNAMIC_H

#include "profile/identity.h"

#include <link.h>

static inline struct module_image image_of_loaded(const struct dl_phdr_info *info)
{
    return (struct module_image){info->dlpi_phdr, info->dlpi_phnum, NULL, 0, info->dlpi_addr};
}

/* How many objects, from the first in the loader's list, came with the program. */
size_t count_initial_objects(void);

/* The definition that a reference from `user` is expected to bind to, or 0. That is the first in
   the objects that came with the program, else in `user` and what was loaded after it, else in any
   other. `user` may be NULL. */
uint64_t look_up_symbol(const char *name, const struct module_image *user);

/* Calls `visit` for each function of another module whose address, in all of the process, is that
   of a PLT stub in this executable. */
void each_canonical_stub(const struct module_image *executable,
                         void (*visit)(uint64_t stub, const char *name, void *data), void *data);

#endif
