/* The executable and libraries in this process, instrumented or not, and their mappings in the
   arena. */
#ifndef ARCTALLY_RUNTIME_OBJECTS_H
#define ARCTALLY_RUNTIME_OBJECTS_H

#include "lib/profile/identity.h"
#include "lib/store/arena.h"

struct object {
    struct object *next;
    uint64_t start, end;
    struct module_image image;
    const char *loader_name; /* a copy of the dynamic loader's */
    const char *path;
    const struct link_map *link_map; /* NULL if it came with the program, and with glibc 2.34 */
    struct module_id id;             /* its size is 0 until it is needed, if there is no build ID */
    uint32_t flags;                  /* enum module_flag */
    uint32_t mapping;
    struct attachment *attachment; /* if it is instrumented */
    bool is_permanent;             /* loaded with the program */
    /* Known to be loaded now: permanent, or instrumented and between attach and detach. Any other
       object may be gone, and its headers with it, unless object_at has just returned it. */
    bool is_present;
};

/* What _dl_find_object fills in. */
struct found_object {
    uint64_t flags;
    uint64_t start, end;
    const struct link_map *link_map;
    uint64_t unwind_index;
    uint64_t more[7];
};

/* Lists the objects that came with the program, and returns the executable or NULL. */
struct object *objects_init(void);

/* NULL with glibc 2.34. */
const struct link_map *executable_link_map(void);

/* These three take no lock. */
struct object *all_objects(void);
struct object *object_at(uint64_t address);
/* Its number in the arena, or 0 if there was no room. */
uint32_t object_mapping(struct object *object);

const struct module_id *object_id(struct object *object);
uint64_t place_of_address(uint64_t address);

/* Like object_at, but asks the loader, and so works in any glibc and in no signal handler. */
struct object *loaded_object_at(uint64_t address);

/* Where a call to some address ends up now. */
struct location {
    uint64_t address;
    uint16_t mapping; /* 0 if none */
    bool may_unload;  /* with no notice to the runtime */
};

struct location locate(uint64_t address);

void object_mark_instrumented(struct object *object);
void object_add_flags(struct object *object, uint32_t flags);

/* Whether another object, or none, is now where this one was. Not for signal handlers. */
bool object_is_gone(const struct object *object);

#endif
