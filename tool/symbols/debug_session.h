/* Hands one ELF file to libdwfl, which finds its debug file, its dwz file and its MiniDebugInfo. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DEBUG_SESSION_H
#define ARCTALLY_TOOL_SYMBOLS_DEBUG_SESSION_H

#include "lib/profile/identity.h"

#include <elfutils/libdwfl.h>

/* Returns a new session, for the caller to end with dwfl_end, or NULL. Its one module is `elf`, at
   its link-time addresses. It takes `elf` over, and ends it on failure too.

   Debug files are looked for when they are first needed: by build ID and debug link, beside `path`
   and under $ARCTALLY_DEBUG_DIR, and then on the servers in $DEBUGINFOD_URLS if that is set. */
Dwfl *debug_session_begin(Elf *elf, const char *path, const struct module_image *image,
                          Dwfl_Module **module);

#endif
