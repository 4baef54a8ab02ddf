#include "guest.h"

#include "lib/describe/decode.h"
#include "lib/describe/elf_file.h"
#include "lib/layout/summons.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Relative relocations as bitmaps, which some distributions' linkers write by default. */
enum { SECTION_OF_PACKED_RELOCATIONS = 19 };

static struct {
    struct elf_file file;
    struct guest_size size;
    uint64_t filled_size; /* all beyond is zero */
    uint64_t summons, entry;
} runtime;

static void find_symbols(size_t section)
{
    struct bytes table = elf_section_bytes(&runtime.file, section);

    for (size_t i = 0; i < table.size / sizeof(Elf64_Sym); i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)table.data + i;
        const char *name =
            elf_string(&runtime.file, runtime.file.sections[section].sh_link, symbol->st_name);
        if (strcmp(name, SUMMONS_NAME) == 0 && symbol->st_size == sizeof(struct summons))
            runtime.summons = symbol->st_value;
        if (strcmp(name, SUMMONS_ENTRY_NAME) == 0)
            runtime.entry = symbol->st_value;
    }
}

bool guest_prepare(struct guest_size *size, struct failure *failure)
{
    const struct module_image *image = &runtime.file.image;
    uint64_t page = getauxval(AT_PAGESZ), start = 0, end = 0;

    if (!image->file) {
        int cause = elf_open(&runtime.file, installed_runtime_path());
        if (cause) {
            runtime.file = (struct elf_file){0};
            return fail(failure, "%s: %s", installed_runtime_path(), error_text(cause));
        }
        for (size_t i = 0; i < runtime.file.section_count; i++)
            if (runtime.file.sections[i].sh_type == SHT_DYNSYM)
                find_symbols(i);
        for (const Elf64_Phdr *at = image->headers; at < image->headers + image->header_count; at++)
            if (at->p_type == PT_LOAD)
                runtime.filled_size = max_of(runtime.filled_size, at->p_vaddr + at->p_filesz);
        image_span(image, PF_W, &start, &end);
        runtime.size = (struct guest_size){start / page * page, round_up(end, page)};
    }
    *size = runtime.size;
    return (runtime.summons && runtime.entry) ||
           fail(failure, "%s: not the runtime of this release", installed_runtime_path());
}

static void add_to_word(unsigned char *image, uint64_t offset, uint64_t amount)
{
    if (offset < runtime.filled_size && runtime.filled_size - offset >= sizeof amount)
        *(uint64_t *)(image + offset) += amount;
}

static void relocate(unsigned char *image, struct bytes table, uint64_t memory)
{
    for (size_t i = 0; i < table.size / sizeof(Elf64_Rela); i++) {
        const Elf64_Rela *relocation = (const Elf64_Rela *)table.data + i;
        if (ELF64_R_TYPE(relocation->r_info) == RELOCATION_RELATIVE &&
            relocation->r_offset + sizeof memory <= runtime.filled_size)
            *(uint64_t *)(image + relocation->r_offset) = memory + (uint64_t)relocation->r_addend;
    }
}

static void relocate_packed(unsigned char *image, struct bytes table, uint64_t memory)
{
    uint64_t next = 0;

    for (size_t i = 0; i < table.size / sizeof next; i++) {
        uint64_t word = ((const uint64_t *)table.data)[i];
        bool is_bitmap = word & 1;
        next = is_bitmap ? next : word;
        word = is_bitmap ? word >> 1 : 1;
        for (unsigned bit = 0; bit < (is_bitmap ? 63 : 1); bit++, next += sizeof next)
            if (word >> bit & 1)
                add_to_word(image, next, memory);
    }
}

uint64_t guest_install(const struct remote *remote, uint64_t memory)
{
    const struct module_image *file = &runtime.file.image;
    unsigned char *image = allocate(runtime.filled_size, 1);
    struct summons *summons = allocate(1, sizeof *summons);

    for (const Elf64_Phdr *at = file->headers; at < file->headers + file->header_count; at++)
        if (at->p_type == PT_LOAD && image_bytes(file, at->p_vaddr, at->p_filesz))
            memcpy(image + at->p_vaddr, image_bytes(file, at->p_vaddr, at->p_filesz), at->p_filesz);
    for (size_t i = 0; i < runtime.file.section_count; i++)
        if (runtime.file.sections[i].sh_type == SHT_RELA)
            relocate(image, elf_section_bytes(&runtime.file, i), memory);
        else if (runtime.file.sections[i].sh_type == SECTION_OF_PACKED_RELOCATIONS)
            relocate_packed(image, elf_section_bytes(&runtime.file, i), memory);

    summons->entry = memory + runtime.entry;
    summons->version = SUMMONS_VERSION;
    summons->is_guest = true;
    snprintf(summons->runtime_path, sizeof summons->runtime_path, "%s", installed_runtime_path());
    bool is_written =
        remote_write(remote, memory, image, runtime.filled_size) &&
        remote_write(remote, memory + runtime.summons, summons, offsetof(struct summons, wish));
    free(summons);
    free(image);
    return is_written ? memory + runtime.summons : 0;
}
