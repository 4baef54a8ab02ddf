/* The loader's list of objects. A thread that serves a request may not wait for the loader's locks,
   so it reads the list itself. It keeps dlopen and dlclose out if nobody is in them. Otherwise it
   sees only the objects that came with the program, which never leave. */
#ifndef ARCTALLY_RUNTIME_LOADED_H
#define ARCTALLY_RUNTIME_LOADED_H

#include "dynamic_section.h"

#include <link.h>

static inline struct module_image image_of_loaded(const struct dl_phdr_info *info)
{
    return (struct module_image){info->dlpi_phdr, info->dlpi_phnum, NULL, 0, info->dlpi_addr};
}

/* As dl_iterate_phdr. `visit` may also go through any namespace with next_loaded. */
typedef int loaded_visitor(struct dl_phdr_info *info, size_t size, void *data);
int each_loaded(loaded_visitor *visit, void *data);
const struct link_map *next_loaded(const struct link_map *map);

/* The program headers that glibc's link map names. There are none if its layout is unknown. */
struct module_image image_of_link_map(const struct link_map *map);

/* How many objects, from the first in the list, came with the program. */
size_t count_initial_objects(void);

/* The executable's; NULL in a static program. `loader` is the address of the dynamic loader's ELF
   header. This uses nothing of libc, and no thread-local variable. */
const struct link_map *first_link_map(uint64_t loader);
/* The first object from `map` on with that soname, or NULL. Likewise. */
const struct link_map *link_map_named(const struct link_map *map, const char *soname);

/* Has to be called where the loader may be asked, unless the runtime is a guest. */
void loaded_init(void);

/* These go around the serving of a request. The first fails if the list can't be read. */
bool loaded_begin_bypass(void);
void loaded_end_bypass(void);

#endif
