/* The stubs of one dormant module, and the patches that lead to them. */
#ifndef ARCTALLY_RUNTIME_STUB_SETS_H
#define ARCTALLY_RUNTIME_STUB_SETS_H

#include "modules.h"
#include "runtime/arch/arch.h"

/* It lasts as long as its module is loaded, since a thread may be in a stub at any time. */
struct stub_set {
    struct stub_set *next;
    uint64_t start, size; /* the size is 0 while the record is spare */
    const struct object *object;
    const struct arena_instance *instance;
    struct zone zone;
    struct table patches;
    bool is_whole;         /* every place has its patch */
    Elf64_Phdr headers[2]; /* as if it were a library, with its code and its unwind data */
};

bool has_pads(const struct description *description);

/* Makes the set if there is none yet. NULL if memory can't be had near the module, or can't be made
   executable. The runtime's lock must be held. */
const struct stub_set *stubs_for(const struct attachment *attachment);

/* For other unwinders: the stubs at that address, or each set until `visit` returns other than 0.
   They take no lock. */
bool find_stubs(uint64_t address, struct module_image *image);
int each_stub_image(int (*visit)(const struct module_image *, void *), void *data);

/* Whether this is in the code that a set's stubs call. It makes no frame. Takes no lock. */
bool is_in_stub_header(uint64_t address);

/* If the registers are those of a thread in a stub, makes them those at an instruction of the
   program. Takes no lock. */
bool step_out_of_stub(struct registers *registers);

#endif
