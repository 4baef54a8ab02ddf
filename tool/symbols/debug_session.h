/* Hands one ELF file to libdwfl, which reads it with its debug files and its MiniDebugInfo. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DEBUG_SESSION_H
#define ARCTALLY_TOOL_SYMBOLS_DEBUG_SESSION_H

#include "debug_files.h"
#include "lib/profile/identity.h"

#include <elfutils/libdwfl.h>

/* Returns a new session, for the caller to end with dwfl_end, or NULL. Its one module is `elf`, at
   its link-time addresses. It takes `elf` over, and ends it on failure too.

   Debug files are looked for when they are first needed, and `findings`, which has to outlive
   the session, tells how that went. */
Dwfl *debug_session_begin(Elf *elf, const char *path, const struct module_image *image,
                          struct debug_findings *findings, Dwfl_Module **module);

#endif
