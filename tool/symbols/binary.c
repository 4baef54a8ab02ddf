#include "binary.h"

#include "debug_files.h"
#include "lib/base/system.h"
#include "lib/profile/builder.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static Elf *open_elf(const char *path, struct failure *failure)
{
    struct stat status;
    int fd = open_at(AT_FDCWD, path, O_RDONLY);
    if (fd < 0) {
        fail(failure, "%s: %s", path, error_text(fd));
        return NULL;
    }

    note_input(path);
    bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    Elf *elf = is_file ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    if (elf && (!elf64_getehdr(elf) || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(fd);
    if (!elf)
        fail(failure, "%s: not a 64-bit ELF file", path);
    return elf;
}

/* The vDSO has no file. This process's own stands in for it, and is the same on the same kernel. */
static Elf *open_vdso(struct binary *binary, const char *name, struct failure *failure)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header) {
        fail(failure, "%s: this kernel has none", name);
        return NULL;
    }

    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    binary->vdso_copy = malloc(size);
    Elf *elf = binary->vdso_copy ? elf_memory(memcpy(binary->vdso_copy, header, size), size) : NULL;
    if (!elf)
        fail(failure, "%s: %s", name, error_text(ENOMEM));
    return elf;
}

static bool identify(struct binary *binary, const char *path, const struct module_id *expected,
                     struct failure *failure)
{
    struct module_image *image = &binary->image;

    image->file = (const unsigned char *)elf_rawfile(binary->elf, &image->file_size);
    image->headers = elf64_getphdr(binary->elf);
    if (!image->file || !image->headers || elf_getphdrnum(binary->elf, &image->header_count) != 0)
        return fail(failure, "%s: not an executable or a shared library", path);
    binary->id = image_identity(
        image, expected && expected->is_hash == HASH_OF_CODE ? HASH_OF_CODE : HASH_OF_READ_ONLY);
    return !expected || memcmp(expected, &binary->id, sizeof *expected) == 0 ||
           fail(failure, "%s: not the build that was profiled (its build ID does not match)", path);
}

static bool open_exactly(struct binary *binary, const char *path, const struct module_id *expected,
                         struct failure *failure)
{
    memset(binary, 0, sizeof *binary);
    binary->findings = calloc(1, sizeof *binary->findings);
    if (!binary->findings)
        return fail(failure, "%s: %s", path, error_text(ENOMEM));
    elf_version(EV_CURRENT);
    binary->elf =
        has_prefix(path, "linux-vdso") ? open_vdso(binary, path, failure) : open_elf(path, failure);
    if (binary->elf && identify(binary, path, expected, failure)) {
        binary->session = debug_session_begin(binary->elf, path, &binary->image, binary->findings,
                                              &binary->module);
        if (binary->session)
            return true;
        fail(failure, "%s: %s", path, dwfl_errmsg(-1));
    } else {
        elf_end(binary->elf);
    }
    binary_close(binary);
    return false;
}

struct offer {
    struct offer *next;
    char *name;
    int fd;
};

static struct offer *offers;

void binary_offer(const char *name, int fd)
{
    struct offer *offer = allocate(1, sizeof *offer);

    *offer = (struct offer){offers, format_string("%s", name), fd};
    offers = offer;
}

bool binary_has_offers(void)
{
    return offers != NULL;
}

/* Names don't always agree, since the loader knows a library by a link's. So those come first that
   do. */
static bool open_offered(struct binary *binary, const char *path, const struct module_id *expected)
{
    struct failure ignored;
    char offered[32];

    for (int agrees = true; agrees >= false; agrees--)
        for (const struct offer *offer = offers; offer; offer = offer->next)
            if (has_prefix(offer->name, base_name(path)) == agrees &&
                format_text(offered, sizeof offered, "/proc/self/fd/%u", (unsigned)offer->fd) &&
                open_exactly(binary, offered, expected, &ignored))
                return true;
    return false;
}

/* A profile from another machine or an emulator names files that are under some other root here. */
bool binary_open(struct binary *binary, const char *path, const struct module_id *expected,
                 struct failure *failure)
{
    const char *const roots[] = {getenv("ARCTALLY_SYSROOT"), "/usr/aarch64-linux-gnu",
                                 "/usr/x86_64-linux-gnu"};
    struct failure ignored;
    char rooted[PATH_MAX];

    bool is_open = open_exactly(binary, path, expected, failure);
    for (size_t i = 0; !is_open && expected && i < COUNT_OF(roots); i++)
        is_open = roots[i] && format_text(rooted, sizeof rooted, "%s/%s", roots[i], path) &&
                  open_exactly(binary, rooted, expected, &ignored);
    return is_open || (expected && open_offered(binary, path, expected));
}

void binary_close(struct binary *binary)
{
    dwfl_end(binary->session);
    free(binary->findings);
    free(binary->vdso_copy);
    memset(binary, 0, sizeof *binary);
}

Elf_Scn *section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

/* Returns the symbol's name, or NULL if it is damaged. `file` is set to the one that holds it. */
static const char *read_symbol(const struct binary *binary, int index, Elf64_Sym *symbol,
                               Elf **file)
{
    GElf_Addr address = 0;
    const char *name =
        dwfl_module_getsym_info(binary->module, index, symbol, &address, NULL, file, NULL);

    symbol->st_value = address;
    return name;
}

bool binary_has_symbol_table(const struct binary *binary)
{
    Elf *searched = binary->elf;
    Elf *file = NULL;
    GElf_Shdr header;
    Elf64_Sym symbol;

    if (section_of_type(searched, SHT_SYMTAB, &header))
        return true;
    for (int i = 0, count = dwfl_module_getsymtab(binary->module); i < count; i++)
        if (read_symbol(binary, i, &symbol, &file) && file != searched) {
            if (section_of_type(file, SHT_SYMTAB, &header))
                return true;
            searched = file;
        }
    return false;
}

/* libdwfl gives the fullest table that there is: the binary's, its debug file's, or the dynamic
   symbols together with those of MiniDebugInfo. */
static void add_symbols(struct builder *builder, const struct binary *binary)
{
    uint64_t unit = 0;
    Elf64_Sym symbol;

    for (int i = 0, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        const char *name = read_symbol(binary, i, &symbol, NULL);
        if (name)
            builder_add_symbol(builder, &symbol, name, &unit);
    }
}

/* .eh_frame_hdr lists where each function starts, even in a stripped file. */
static void add_unnamed_functions(struct builder *builder, const struct module_image *image)
{
    struct index_header {
        unsigned char version_and_encodings[4];
        int32_t frames;
        uint32_t count;
    } header;
    int32_t entries[2][2];

    const Elf64_Phdr *segment = image_header(image, PT_GNU_EH_FRAME);
    const char *index = segment ? image_bytes(image, segment->p_vaddr, segment->p_filesz) : NULL;
    if (!index || segment->p_filesz < sizeof header)
        return;
    memcpy(&header, index, sizeof header);
    if (memcmp(header.version_and_encodings, "\x01\x1b\x03\x3b", 4) != 0 ||
        header.count > (segment->p_filesz - sizeof header) / sizeof entries[0])
        return;

    for (size_t i = 0; i < header.count; i++) {
        bool is_last = i + 1 == header.count;
        memcpy(entries, index + sizeof header + i * sizeof entries[0],
               is_last ? sizeof entries[0] : sizeof entries);
        uint64_t start = segment->p_vaddr + (uint64_t)(int64_t)entries[0][0];
        uint64_t end =
            is_last ? builder->info.text_end : segment->p_vaddr + (uint64_t)(int64_t)entries[1][0];
        struct module_function function = {.address = start,
                                           .size = (uint32_t)(end - start),
                                           .flags = FUNCTION_PLAIN,
                                           .counter = NO_INDEX};
        if (start < end && end <= builder->info.text_end)
            builder_add_function(builder, function, "", "", 0);
    }
}

const struct description *binary_describe(const struct binary *binary, bool with_unnamed,
                                          struct zone *zone)
{
    struct zone scratch = {0};
    struct builder builder;
    struct failure ignored;

    builder_init(&builder, &scratch, &binary->id);
    image_span(&binary->image, PF_X, &builder.info.text_start, &builder.info.text_end);
    add_symbols(&builder, binary);
    if (with_unnamed)
        add_unnamed_functions(&builder, &binary->image);
    struct bytes file = builder_finish(&builder, zone);
    zone_release(&scratch);

    struct description *description = file.data ? zone_take(zone, 1, sizeof *description) : NULL;
    return description && description_parse(zone, description, file, &ignored) ? description : NULL;
}
