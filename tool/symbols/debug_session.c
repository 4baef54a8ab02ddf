#include "debug_session.h"

#include "tool/util/inputs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Before the first colon stands the binary's own folder. */
#define PLACES_BESIDE_BINARY ":.debug"

/* The file is handed over without a descriptor, since a tracer may keep thousands of them. */
static int take_elf(Dwfl_Module *module, void **waiting, const char *path, Dwarf_Addr start,
                    char **file_name, Elf **elf)
{
    (void)module;
    (void)start;
    *file_name = strdup(path);
    *elf = *waiting;
    *waiting = NULL;
    return -1;
}

static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    const unsigned char *id = NULL;
    GElf_Addr id_address = 0;

    /* With nothing to check it by, libdwfl would trust any PATH.debug, even one of an older build.
     */
    if (!link && dwfl_module_build_id(module, &id, &id_address) <= 0)
        return -1;
    int fd = dwfl_standard_find_debuginfo(module, data, name, start, path, link, checksum, found);
    if (fd >= 0 && *found)
        note_input(*found);
    return fd;
}

/* libdwfl looks for build IDs only under absolute paths. */
static char *search_path(void)
{
    static char places[sizeof PLACES_BESIDE_BINARY ":" + PATH_MAX];
    const char *chosen = getenv("ARCTALLY_DEBUG_DIR");
    char root[PATH_MAX];

    if (!realpath(chosen && chosen[0] ? chosen : "/usr/lib/debug", root))
        return PLACES_BESIDE_BINARY;
    snprintf(places, sizeof places, PLACES_BESIDE_BINARY ":%s", root);
    return places;
}

Dwfl *debug_session_begin(Elf *elf, const char *path, const struct module_image *image,
                          Dwfl_Module **module)
{
    static char *places;
    static const Dwfl_Callbacks callbacks = {
        .find_elf = take_elf, .find_debuginfo = find_debug_file, .debuginfo_path = &places};
    const Elf64_Phdr *first = image_header(image, PT_LOAD);
    uint64_t start = 0;
    uint64_t end = 0;
    void **waiting = NULL;
    Dwarf_Addr bias = 0;

    if (!places)
        places = search_path();
    image_span(image, 0, &start, &end);
    /* libdwfl takes a module to start here, so any other start would shift its addresses. */
    start = first ? first->p_vaddr & -first->p_align : 0;
    Dwfl *session = dwfl_begin(&callbacks);
    *module = dwfl_report_module(session, path, start, end);
    if (*module && dwfl_report_end(session, NULL, NULL) == 0) {
        dwfl_module_info(*module, &waiting, NULL, NULL, NULL, NULL, NULL, NULL);
        *waiting = elf;
        if (dwfl_module_getelf(*module, &bias))
            return session;
    } else {
        elf_end(elf);
    }
    dwfl_end(session);
    return NULL;
}
