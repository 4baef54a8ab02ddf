#include "debug_session.h"

#include <elfutils/libdwelf.h>
#include <string.h>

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

/* libdwfl asks for a dwz file as it does for a debug file, but by another name than the link's. */
static int supply_debug_file(Dwfl_Module *module, void **findings, const char *name,
                             Dwarf_Addr start, const char *path, const char *link,
                             GElf_Word checksum, char **found)
{
    struct debug_request request = {
        .binary = name, .referrer = path ? path : name, .link = link, .checksum = checksum};
    GElf_Word own_checksum = 0;
    GElf_Addr ignored = 0;
    const void *shared_id = NULL;
    ssize_t id_size = 0;

    (void)start;
    const char *own_link =
        dwelf_elf_gnu_debuglink(dwfl_module_getelf(module, &ignored), &own_checksum);
    request.is_shared = link && link != own_link;
    if (request.is_shared) {
        id_size =
            dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(module, &ignored), &link, &shared_id);
        request.id = shared_id;
    } else {
        id_size = dwfl_module_build_id(module, &request.id, &ignored);
    }
    request.id_size = id_size > 0 ? (size_t)id_size : 0;
    return find_debug_file(&request, *findings, found);
}

Dwfl *debug_session_begin(Elf *elf, const char *path, const struct module_image *image,
                          struct debug_findings *findings, Dwfl_Module **module)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = take_elf,
                                             .find_debuginfo = supply_debug_file};
    const Elf64_Phdr *first = image_header(image, PT_LOAD);
    uint64_t start = 0;
    uint64_t end = 0;
    void **data = NULL;
    Dwarf_Addr bias = 0;

    image_span(image, 0, &start, &end);
    /* libdwfl takes a module to start here, so any other start would shift its addresses. */
    start = first ? first->p_vaddr & -first->p_align : 0;
    Dwfl *session = dwfl_begin(&callbacks);
    *module = dwfl_report_module(session, path, start, end);
    if (*module && dwfl_report_end(session, NULL, NULL) == 0) {
        dwfl_module_info(*module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
        *data = elf;
        if (dwfl_module_getelf(*module, &bias)) {
            *data = findings;
            return session;
        }
    } else {
        elf_end(elf);
    }
    dwfl_end(session);
    return NULL;
}
