/* An executable or library on this machine, with whatever debug information can be found for it.
   Nothing here ends the program. */
#ifndef ARCTALLY_TOOL_SYMBOLS_BINARY_H
#define ARCTALLY_TOOL_SYMBOLS_BINARY_H

#include "debug_files.h"
#include "lib/profile/description.h"
#include "lib/profile/identity.h"

#include <elfutils/libdwfl.h>

/* It may be moved while it is open. All zeros is a closed one. */
struct binary {
    Dwfl *session;
    Dwfl_Module *module; /* its addresses are the link-time ones */
    Elf *elf;            /* belongs to the session */
    void *vdso_copy;     /* what `elf` reads from, if there is no file */
    struct debug_findings *findings;
    struct module_image image;
    struct module_id id;
};

/* Refuses a file whose ID is not `expected`, unless that is NULL. On failure the binary is closed,
   and the message names the file. */
bool binary_open(struct binary *binary, const char *path, const struct module_id *expected,
                 struct failure *failure);
/* From now on binary_open also tries this open file, which a running process has mapped and which
   has no path here. */
void binary_offer(const char *name, int fd);
bool binary_has_offers(void);
/* Frees all that came from the binary, its DWARF too. Descriptions stay, in their zones. */
void binary_close(struct binary *binary);

/* The first, or NULL. */
Elf_Scn *section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);
/* Whether the binary, or a debug file that supplies its symbols, has a full table of them. */
bool binary_has_symbol_table(const struct binary *binary);

/* Describes the functions that its symbols name. With `with_unnamed`, it adds those that only
   unwind data shows. Returns NULL if memory runs out or the symbols make no sense. */
const struct description *binary_describe(const struct binary *binary, bool with_unnamed,
                                          struct zone *zone);

#endif
