#include "debug_files.h"

#include "lib/base/system.h"
#include "tool/distro/ownership.h"
#include "tool/util/inputs.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { LONGEST_ID = 64 };

struct search {
    const char *link; /* the name that the referrer has for the file, or NULL */
    const void *id;
    ssize_t id_size;   /* if it is not positive, the checksum counts */
    uint32_t checksum; /* the debug link's */
    bool is_shared;    /* a dwz file is sought */
    const char *root;
    struct stat referrer;
    struct failure fault; /* that of the first file to be refused */
    bool has_dwarf;
    int fd; /* -1 until the file is found */
    char path[PATH_MAX];
};

const Elf64_Shdr *section_named(Elf *elf, const char *wanted)
{
    size_t names = 0;

    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && header->sh_type != SHT_NOBITS && header->sh_size > 0 &&
            strcmp(name, wanted) == 0)
            return header;
    }
    return NULL;
}

const Elf64_Shdr *debug_info_header(Elf *elf)
{
    const Elf64_Shdr *header = section_named(elf, ".debug_info");

    return header ? header : section_named(elf, ".zdebug_info");
}

/* Returns what is wrong with the file, or NULL. */
static const char *fault_of(const struct search *search, Elf *elf)
{
    const void *id = NULL;
    size_t size = 0;

    if (!elf || !elf64_getehdr(elf) || !elf64_getshdr(elf_nextscn(elf, NULL)))
        return "this debug file is damaged or cut off";
    if (search->id_size > 0)
        return dwelf_elf_gnu_build_id(elf, &id) == search->id_size &&
                       memcmp(id, search->id, (size_t)search->id_size) == 0
                   ? NULL
                   : "the debug file of another build (its build ID does not match)";
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->checksum
               ? NULL
               : "the debug file of another build (its checksum does not match)";
}

static void refuse(struct search *search, const char *reason)
{
    if (!search->fault.message[0])
        fail(&search->fault, "%s: %s", search->path, reason);
}

/* Keeps the descriptor of `search->path`, or closes it. */
static void consider(struct search *search, int fd)
{
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const char *fault = fault_of(search, elf);

    if (fault) {
        refuse(search, fault);
        close(fd);
    } else {
        search->has_dwarf = debug_info_header(elf) != NULL;
        search->fd = fd;
    }
    elf_end(elf);
}

__attribute__((format(printf, 2, 3))) static void try_path(struct search *search,
                                                           const char *format, ...)
{
    struct stat status;
    va_list arguments;

    if (search->fd >= 0)
        return;
    va_start(arguments, format);
    int length = vsnprintf(search->path, sizeof search->path, format, arguments);
    va_end(arguments);
    if ((size_t)length >= sizeof search->path || stat(search->path, &status) != 0 ||
        (status.st_dev == search->referrer.st_dev && status.st_ino == search->referrer.st_ino))
        return;
    if (!S_ISREG(status.st_mode)) {
        refuse(search, "not a regular file");
        return;
    }
    int fd = open_at(AT_FDCWD, search->path, O_RDONLY);
    if (fd < 0)
        refuse(search, error_text(fd));
    else
        consider(search, fd);
}

static void try_build_id(struct search *search)
{
    const unsigned char *id = search->id;
    char digits[2 * LONGEST_ID + 1];

    if (search->id_size <= 0 || search->id_size > LONGEST_ID)
        return;
    for (ssize_t i = 0; i < search->id_size; i++)
        format_text(digits + 2 * i, 3, "%02x", id[i]);
    try_path(search, "%s/.build-id/%.2s/%s.debug", search->root, digits, digits + 2);
}

static void try_link(struct search *search, const char *referrer)
{
    const char *link = search->link;
    const char *name = link ? link : base_name(referrer);
    const char *suffix = link ? "" : ".debug";
    int length = (int)(base_name(referrer) - referrer);

    if (name[0] == '/')
        try_path(search, "%s", name);
    else
        try_path(search, "%.*s%s%s", length, referrer, name, suffix);
    name = base_name(name);
    if (search->is_shared) {
        const char *shared = link ? strstr(link, "/.dwz/") : NULL;
        if (shared)
            try_path(search, "%s%s", search->root, shared);
        try_path(search, "%s/.dwz/%s", search->root, name);
        try_path(search, "%.*s.dwz/%s", length, referrer, name);
        try_path(search, "%.*s%s", length, referrer, name);
    }
    try_path(search, "%.*s.debug/%s%s", length, referrer, name, suffix);
    /* Under the root stands the referrer's folder, or any tail of it. */
    for (int at = 0; referrer[0] == '/' && at < length; at++)
        if (referrer[at] == '/')
            try_path(search, "%s%.*s%s%s", search->root, length - at, referrer + at, name, suffix);
}

/* Some distributions set DEBUGINFOD_URLS at login, so that alone is no consent to tell a server of
   the user's own binaries. Neither is a value that we don't know. */
static bool may_tell_servers_of(const char *binary)
{
    const char *choice = getenv("ARCTALLY_DEBUGINFOD");

    if (!choice || !choice[0] || strcmp(choice, "packaged") == 0)
        return is_packaged(binary);
    return strcmp(choice, "all") == 0;
}

/* With no names and an empty debuginfo_path, libdwfl opens no file of its own choice. It only asks
   the servers, and does not say where it has put the download. */
static void try_servers(struct search *search, Dwfl_Module *module, const char *binary)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    char *unset = NULL, link[32];

    if (search->fd >= 0 || search->id_size <= 0 || !servers || !servers[0] ||
        !may_tell_servers_of(binary))
        return;
    errno = 0; /* or libdwfl takes it for an error of its search for a dwz file */
    int fd = dwfl_standard_find_debuginfo(module, NULL, NULL, 0, NULL, NULL, 0, &unset);
    if (fd < 0)
        return;
    format_text(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!realpath(link, search->path))
        format_text(search->path, sizeof search->path, "%s", link);
    consider(search, fd);
}

/* libdwfl asks for a dwz file as it does for a debug file, but by another name than the link's. */
static void identify_wanted(struct search *search, Dwfl_Module *module)
{
    GElf_Addr ignored = 0;
    const unsigned char *id = NULL;
    const char *link =
        dwelf_elf_gnu_debuglink(dwfl_module_getelf(module, &ignored), &(GElf_Word){0});

    search->is_shared = search->link && search->link != link;
    if (search->is_shared) {
        search->id_size = dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(module, &ignored),
                                                       &link, &search->id);
    } else {
        search->id_size = dwfl_module_build_id(module, &id, &ignored);
        search->id = id;
    }
}

/* `referrer` is the file that asks for it: the binary, or for a dwz file its debug file. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *binary, Dwarf_Addr start,
                           const char *referrer, const char *link, GElf_Word checksum, char **path)
{
    struct debug_findings *findings = *data;
    const char *root = getenv("ARCTALLY_DEBUG_DIR");
    struct search search = {.link = link,
                            .checksum = checksum,
                            .root = root && root[0] ? root : "/usr/lib/debug",
                            .fd = -1};
    char real[PATH_MAX];

    (void)start;
    referrer = referrer ? referrer : binary;
    identify_wanted(&search, module);
    /* With nothing to check it by, a file might be of an older build. */
    if (!link && search.id_size <= 0)
        return -1;
    stat(referrer, &search.referrer);
    try_build_id(&search);
    try_link(&search, referrer);
    if (search.fd < 0 && realpath(referrer, real) && strcmp(real, referrer) != 0)
        try_link(&search, real);
    if (!findings->forbids_servers)
        try_servers(&search, module, binary);

    if (search.fd >= 0) {
        findings->has_dwarf |= search.has_dwarf;
        note_input(search.path);
        *path = strdup(search.path);
        return search.fd;
    }
    if (search.is_shared && !search.fault.message[0])
        fail(&search.fault, "%s: this file of shared debug data, which %s needs, is missing", link,
             referrer);
    findings->lacks_shared_file |= search.is_shared;
    if (search.fault.message[0])
        findings->fault = search.fault;
    return -1;
}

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

Dwfl *debug_session_begin(Elf *elf, const char *path, const struct module_image *image,
                          struct debug_findings *findings, Dwfl_Module **module)
{
    static char *no_folders = "";
    static const Dwfl_Callbacks callbacks = {
        .find_elf = take_elf, .find_debuginfo = find_debug_file, .debuginfo_path = &no_folders};
    const Elf64_Phdr *first = image_header(image, PT_LOAD);
    uint64_t start = 0, end = 0;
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
