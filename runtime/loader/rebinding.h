/* Leads the calls of a library's functions, from every module, to replacements.

   It is as if the library had defined the replacements. The loader binds lazy slots and later
   modules to them, and dlsym returns them, so all ways to take a function's address still agree.
   A module that interposes on a function still comes first. No code is changed, and nor is any
   table in the library's image. */
#ifndef ARCTALLY_RUNTIME_REBINDING_H
#define ARCTALLY_RUNTIME_REBINDING_H

#include "dynamic_section.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct rebinding {
    const char *name;  /* NULL to leave this one out */
    uint64_t original; /* 0 if the library has no such function */
    uint64_t replacement;
    /* For a function that the library may choose by CPU: a function that returns `replacement`. */
    uint64_t chooser;
    uint64_t way_in; /* what the replacement calls, to run the original */
};

/* It has to last. */
struct rebinding_set {
    struct rebinding_set *next;
    struct rebinding *list;
    size_t count;
    bool
        may_be_saved; /* the loader and libraries' constructors keep such addresses in their data */
    bool is_forwarded; /* the arena says what each replacement stands for */
};

/* The library with that soname in the namespace of `member`, or NULL. NULL stands for a member of
   the program's own namespace. */
const struct link_map *find_library(const struct link_map *member, const char *soname);

/* The library whose definition of that name the program gets, or NULL. */
const struct link_map *find_definer(const char *name);

/* Fills in the originals, and rebinds them in the library's namespace for good. Functions that are
   one get one replacement. The runtime's lock must be held. */
void rebind(const struct link_map *library, struct rebinding_set *set);

/* The same for a program that is under way, and may have kept the functions' addresses anywhere. So
   those stay, and only the slots that serve nothing but calls change. It can be called again for
   new modules. */
void rebind_calls(const struct link_map *library, struct rebinding_set *set);

/* For a static link, in which only the functions that are chosen by CPU have slots. The set has its
   originals, and has been added. */
void rebind_chosen(struct rebinding_set *set, struct relocations slots, uint64_t bias);
/* The function that a library's own chooser picks. */
uint64_t call_chooser(uint64_t chooser);

/* Whether rebind has been called for the library. */
bool is_rebound(const struct link_map *library);

/* For a set that the linker has bound already. */
void add_rebinding_set(struct rebinding_set *set);

/* How many functions the set for the program's own namespace has. */
size_t first_set_size(void);

/* The rebinding whose replacement is at that address, or NULL. These two take no lock. */
const struct rebinding *rebinding_to(uint64_t address);
/* Whether it is a replacement that a reader would not know for one. */
bool is_unforwarded(uint64_t address);
/* Where a call of that address really goes. */
uint64_t before_rebinding(uint64_t address);

#endif
