/* Finds a binary's debug file and its dwz file, at the places where gdb and libdwfl look. libdwfl's
   own search would wait for ever at a FIFO, does not tell which file it has refused, and asks the
   servers in $DEBUGINFOD_URLS about every binary. Nothing here ends the program. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DEBUG_FILES_H
#define ARCTALLY_TOOL_SYMBOLS_DEBUG_FILES_H

#include "lib/base/text.h"

#include <libelf.h>

/* What is known of the file that is sought. */
struct debug_request {
    const char *binary;   /* the path of the executable or library whose debug data it is */
    const char *referrer; /* the path of the file that asks for it */
    const char *link;     /* its name there, or NULL */
    const unsigned char *id;
    size_t id_size;    /* or 0, and then the checksum counts */
    uint32_t checksum; /* the debug link's */
    bool is_shared;    /* a dwz file */
};

struct debug_findings {
    bool forbids_servers;   /* the caller sets this if it can't wait for a download */
    bool has_dwarf;         /* the debug file that was found has */
    bool lacks_shared_file; /* the DWARF refers to a dwz file that can't be had */
    struct failure fault;   /* names the file that was refused; empty if there is none */
};

/* Returns a descriptor, and the path in memory from malloc; or -1. It tries the build ID and the
   link beside the referrer and under $ARCTALLY_DEBUG_DIR, and then the servers in $DEBUGINFOD_URLS
   if $ARCTALLY_DEBUGINFOD lets them know of the binary. */
int find_debug_file(const struct debug_request *request, struct debug_findings *findings,
                    char **path);

/* The header of the file's .debug_info, or NULL if it has no such data. */
const Elf64_Shdr *debug_info_header(Elf *elf);

#endif
