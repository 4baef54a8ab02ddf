/* What the dynamic loader knows, read from the loaded objects themselves: dlsym would call the
   program's malloc and change what dlerror says. None of this is for signal handlers. */
#ifndef ARCTALLY_RUNTIME_DYNAMIC_H
#define ARCTALLY_RUNTIME_DYNAMIC_H

#include "loaded.h"

size_t constructor_count(const struct module_image *image);
/* `name` is the library's, without a folder. */
bool needs_library(const struct module_image *image, const char *name);

/* The definition that the executable would get for this name, or 0. */
uint64_t look_up_symbol(const char *name);

/* The vDSO's clock_gettime, or 0. */
uint64_t find_kernel_clock(void);

/* What the loader is expected to bind a slot to: the first definition in the objects that came with
   the program, else in the slot's own and those loaded after it, else in any other. The scopes that
   dlopen was asked for can't be read, so it is a guess unless there is no choice. */
struct prediction {
    uint64_t address; /* or 0 */
    bool is_guess;
};

struct slot_visitor {
    /* Where to put the prediction for the slot at this link-time address; or NULL for none. */
    struct prediction *(*wants)(uint64_t slot, void *data);
    void *data;
};

/* `map` may be NULL for an object of the program's own namespace. */
void each_lazy_slot(const struct module_image *image, const struct link_map *map, bool is_initial,
                    const struct slot_visitor *visitor);

/* Calls `visit` for each function of another module whose address, in all of the process, is that
   of a PLT stub in this executable. */
void each_canonical_stub(const struct module_image *executable,
                         void (*visit)(uint64_t stub, uint64_t target, void *data), void *data);

#endif
