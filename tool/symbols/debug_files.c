#include "debug_files.h"

#include "lib/base/system.h"
#include "tool/distro/ownership.h"
#include "tool/util/inputs.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { LONGEST_ID = 64 };

struct search {
    const struct debug_request *request;
    const char *root;
    struct stat referrer;
    struct failure fault; /* that of the first file to be refused */
    bool has_dwarf;
    int fd; /* -1 until the file is found */
    char path[PATH_MAX];
};

const Elf64_Shdr *debug_info_header(Elf *elf)
{
    size_t names = 0;

    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && header->sh_type != SHT_NOBITS && header->sh_size > 0 &&
            (strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0))
            return header;
    }
    return NULL;
}

/* Returns what is wrong with the file, or NULL. */
static const char *fault_of(const struct debug_request *request, Elf *elf)
{
    const void *id = NULL;
    size_t size = 0;

    if (!elf || !elf64_getehdr(elf) || !elf64_getshdr(elf_nextscn(elf, NULL)))
        return "this debug file is damaged or cut off";
    if (request->id_size > 0)
        return dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)request->id_size &&
                       memcmp(id, request->id, request->id_size) == 0
                   ? NULL
                   : "the debug file of another build (its build ID does not match)";
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == request->checksum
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
    const char *fault = fault_of(search->request, elf);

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
    const struct debug_request *request = search->request;
    char digits[2 * LONGEST_ID + 1];

    if (request->id_size == 0 || request->id_size > LONGEST_ID)
        return;
    for (size_t i = 0; i < request->id_size; i++)
        format_text(digits + 2 * i, 3, "%02x", request->id[i]);
    try_path(search, "%s/.build-id/%.2s/%s.debug", search->root, digits, digits + 2);
}

static void try_link(struct search *search, const char *referrer)
{
    const char *link = search->request->link;
    const char *name = link ? link : base_name(referrer);
    const char *suffix = link ? "" : ".debug";
    int length = (int)(base_name(referrer) - referrer);

    if (name[0] == '/')
        try_path(search, "%s", name);
    else
        try_path(search, "%.*s%s%s", length, referrer, name, suffix);
    name = base_name(name);
    if (search->request->is_shared) {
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

/* Loading libdebuginfod and all that it needs takes longer than a small report does. */
static void try_servers(struct search *search)
{
    const struct debug_request *request = search->request;
    const char *servers = getenv("DEBUGINFOD_URLS");

    if (search->fd >= 0 || request->id_size == 0 || !servers || !servers[0] ||
        !may_tell_servers_of(request->binary))
        return;
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const unsigned char *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return;

    char *path = NULL;
    int fd = find(client, request->id, (int)request->id_size, &path);
    if (fd >= 0) {
        format_text(search->path, sizeof search->path, "%s", path);
        consider(search, fd);
    }
    free(path);
    end(client);
}

int find_debug_file(const struct debug_request *request, struct debug_findings *findings,
                    char **path)
{
    const char *root = getenv("ARCTALLY_DEBUG_DIR");
    struct search search = {
        .request = request, .root = root && root[0] ? root : "/usr/lib/debug", .fd = -1};
    char real[PATH_MAX];

    /* With nothing to check it by, a file might be of an older build. */
    if (!request->link && request->id_size == 0)
        return -1;
    stat(request->referrer, &search.referrer);
    try_build_id(&search);
    try_link(&search, request->referrer);
    if (search.fd < 0 && realpath(request->referrer, real) && strcmp(real, request->referrer) != 0)
        try_link(&search, real);
    if (!findings->forbids_servers)
        try_servers(&search);

    if (search.fd >= 0) {
        findings->has_dwarf |= search.has_dwarf;
        note_input(search.path);
        *path = strdup(search.path);
        return search.fd;
    }
    if (request->is_shared && !search.fault.message[0])
        fail(&search.fault, "%s: this file of shared debug data, which %s needs, is missing",
             request->link, request->referrer);
    findings->lacks_shared_file |= request->is_shared;
    if (search.fault.message[0])
        findings->fault = search.fault;
    return -1;
}
