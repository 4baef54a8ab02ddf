#include "binary.h"

#include "lib/profile/builder.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"

#include <elfutils/libdwelf.h>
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
    elf_version(EV_CURRENT);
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

/* It has no file, but this process has one too, which is the same unless the kernel differs. */
static Elf *open_vdso(const char *name, struct failure *failure)
{
    Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    elf_version(EV_CURRENT);
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    Elf *elf = header ? elf_memory(memcpy(allocate(size, 1), header, size), size) : NULL;
    if (!elf)
        fail(failure, "%s: this kernel has none", name);
    return elf;
}

static Elf *open_debug_candidate(char *path, const struct module_id *id)
{
    struct failure ignored;
    const void *found = NULL;
    Elf *elf = open_elf(path, &ignored);

    free(path);
    if (elf && dwelf_elf_gnu_build_id(elf, &found) >= id->size && found &&
        memcmp(found, id->bytes, id->size) == 0)
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *find_debug_file(const struct binary *binary, const char *path)
{
    const char *root = getenv("ARCTALLY_DEBUG_DIR");
    int folder = (int)(base_name(path) - path);
    char id[MODULE_ID_TEXT_SIZE];
    GElf_Word checksum = 0;

    if (binary->id.is_hash)
        return NULL;
    root = root && root[0] ? root : "/usr/lib/debug";
    module_id_text(&binary->id, id);
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    Elf *elf = open_debug_candidate(format_string("%s/.build-id/%.2s/%s.debug", root, id, id + 2),
                                    &binary->id);
    if (!elf && link)
        elf = open_debug_candidate(format_string("%.*s%s", folder, path, link), &binary->id);
    if (!elf && link)
        elf = open_debug_candidate(format_string("%.*s.debug/%s", folder, path, link), &binary->id);
    if (!elf && link)
        elf =
            open_debug_candidate(format_string("%s/%.*s%s", root, folder, path, link), &binary->id);
    return elf;
}

static bool open_exactly(struct binary *binary, const char *path, const struct module_id *expected,
                         struct failure *failure)
{
    struct module_image *image = &binary->image;

    *binary = (struct binary){0};
    binary->elf =
        has_prefix(path, "linux-vdso") ? open_vdso(path, failure) : open_elf(path, failure);
    if (!binary->elf)
        return false;
    image->file = (const unsigned char *)elf_rawfile(binary->elf, &image->file_size);
    image->headers = elf64_getphdr(binary->elf);
    if (!image->file || !image->headers || elf_getphdrnum(binary->elf, &image->header_count) != 0) {
        binary_close(binary);
        return fail(failure, "%s: not an executable or a shared library", path);
    }
    binary->id = image_identity(
        image, expected && expected->is_hash == HASH_OF_CODE ? HASH_OF_CODE : HASH_OF_READ_ONLY);
    if (expected && memcmp(expected, &binary->id, sizeof *expected) != 0) {
        binary_close(binary);
        return fail(failure, "%s: not the build that was profiled (its build ID does not match)",
                    path);
    }
    binary->debug = find_debug_file(binary, path);
    return true;
}

/* A profile from another machine or an emulator names files that are under some other root here. */
bool binary_open(struct binary *binary, const char *path, const struct module_id *expected,
                 struct failure *failure)
{
    const char *const roots[] = {getenv("ARCTALLY_SYSROOT"), "/usr/aarch64-linux-gnu",
                                 "/usr/x86_64-linux-gnu"};
    struct failure ignored;

    bool is_open = open_exactly(binary, path, expected, failure);
    for (size_t i = 0; !is_open && expected && i < COUNT_OF(roots); i++) {
        char *rooted = format_string("%s/%s", roots[i] ? roots[i] : "", path);
        is_open = roots[i] && open_exactly(binary, rooted, expected, &ignored);
        free(rooted);
    }
    return is_open;
}

void binary_close(struct binary *binary)
{
    elf_end(binary->elf);
    elf_end(binary->debug);
}

static Elf_Scn *find_section(Elf *elf, uint32_t type)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == type)
            return section;
    }
    return NULL;
}

bool binary_has_section(const struct binary *binary, uint32_t type)
{
    return find_section(binary->elf, type) || find_section(binary->debug, type);
}

static bool add_symbols(struct builder *builder, Elf *elf, uint32_t type)
{
    Elf_Scn *section = find_section(elf, type);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    uint64_t unit = 0;

    for (size_t i = 0; data && i < data->d_size / sizeof(Elf64_Sym); i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)data->d_buf + i;
        const char *name = elf_strptr(elf, elf64_getshdr(section)->sh_link, symbol->st_name);
        builder_add_symbol(builder, symbol, name ? name : "", &unit);
    }
    return data != NULL;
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
    if (!add_symbols(&builder, binary->elf, SHT_SYMTAB) &&
        !add_symbols(&builder, binary->debug, SHT_SYMTAB))
        add_symbols(&builder, binary->elf, SHT_DYNSYM);
    if (with_unnamed)
        add_unnamed_functions(&builder, &binary->image);
    struct bytes file = builder_finish(&builder, zone);
    zone_release(&scratch);

    struct description *description = checked(zone_take(zone, 1, sizeof *description));
    return file.data && description_parse(zone, description, file, &ignored) ? description : NULL;
}
