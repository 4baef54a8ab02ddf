/* Hands one ELF file to libdwfl, which reads it with its debug files and its MiniDebugInfo. Those
   files are sought by build ID and link, beside it and under $ARCTALLY_DEBUG_DIR, and then on the
   servers in $DEBUGINFOD_URLS if $ARCTALLY_DEBUGINFOD lets them know of the binary. Only that last
   step is libdwfl's: its search on disk waits for ever at a FIFO, does not tell which file it has
   refused, and takes a file that nothing vouches for. Nothing here ends the program. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DEBUG_FILES_H
#define ARCTALLY_TOOL_SYMBOLS_DEBUG_FILES_H

#include "lib/base/text.h"
#include "lib/profile/identity.h"

#include <elfutils/libdwfl.h>

struct debug_findings {
    bool forbids_servers;   /* the caller sets this if it can't wait for a download */
    bool has_dwarf;         /* the debug file that was found has */
    bool lacks_shared_file; /* the DWARF refers to a dwz file that can't be had */
    struct failure fault;   /* names the file that was refused; empty if there is none */
};

/* Returns a new session, for the caller to end with dwfl_end, or NULL. Its one module is `elf`, at
   its link-time addresses. It takes `elf` over, and ends it on failure too.

   Debug files are looked for when they are first needed, and `findings`, which has to outlive
   the session, tells how that went. */
Dwfl *debug_session_begin(Elf *elf, const char *path, const struct module_image *image,
                          struct debug_findings *findings, Dwfl_Module **module);

/* The header of the section with that name, or of .debug_info; NULL if the file has no such data.
 */
const Elf64_Shdr *section_named(Elf *elf, const char *wanted);
const Elf64_Shdr *debug_info_header(Elf *elf);

#endif
