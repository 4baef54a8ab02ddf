#include "elf_file.h"

#include "lib/base/system.h"

#include <string.h>
#include <sys/mman.h>

static const void *file_range(const struct elf_file *file, uint64_t offset, uint64_t count,
                              size_t size)
{
    const struct module_image *image = &file->image;
    bool fits = offset <= image->file_size && count <= (image->file_size - offset) / size;
    return fits ? image->file + offset : NULL;
}

static bool read_headers(struct elf_file *file)
{
    const Elf64_Ehdr *header = file_range(file, 0, 1, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    file->image.header_count = header->e_phnum;
    file->image.headers = file_range(file, header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr));

    /* Numbers too large for the file's header are in the first section's. */
    const Elf64_Shdr *first =
        header->e_shoff ? file_range(file, header->e_shoff, 1, sizeof *first) : NULL;
    if (first) {
        uint64_t count = header->e_shnum ? header->e_shnum : first->sh_size;
        file->sections = file_range(file, header->e_shoff, count, sizeof *first);
        file->section_count = file->sections ? count : 0;
        file->section_names =
            header->e_shstrndx == SHN_XINDEX ? first->sh_link : header->e_shstrndx;
    }
    return file->image.headers != NULL;
}

bool elf_take(struct elf_file *file, const void *mapped, size_t size)
{
    *file = (struct elf_file){.image = {.file = mapped, .file_size = size}};
    if (read_headers(file))
        return true;
    elf_close(file);
    return false;
}

int elf_open(struct elf_file *file, const char *path)
{
    struct stat status;
    const void *mapped = NULL;

    int fd = open_at(AT_FDCWD, path, O_RDONLY);
    int error = fd < 0 ? fd : status_at(fd, "", &status);
    if (!error && !(mapped = map_file(fd, 0, (size_t)status.st_size, PROT_READ, MAP_PRIVATE)))
        error = -ENOMEM;
    close_file(fd);
    return error ? error : elf_take(file, mapped, (size_t)status.st_size) ? 0 : -ENOEXEC;
}

void elf_close(struct elf_file *file)
{
    unmap(file->image.file, file->image.file_size);
}

void elf_drop_pages(const struct elf_file *file)
{
    SYSCALL(madvise, file->image.file, file->image.file_size, MADV_DONTNEED);
}

struct bytes elf_section_bytes(const struct elf_file *file, size_t section)
{
    if (section >= file->section_count || file->sections[section].sh_type == SHT_NOBITS)
        return (struct bytes){0};
    const Elf64_Shdr *header = &file->sections[section];
    const void *data = file_range(file, header->sh_offset, header->sh_size, 1);
    return (struct bytes){data, data ? header->sh_size : 0};
}

const char *elf_string(const struct elf_file *file, size_t section, size_t offset)
{
    struct bytes table = elf_section_bytes(file, section);
    const char *strings = table.data;
    return offset < table.size && strings[table.size - 1] == '\0' ? strings + offset : "";
}

const char *elf_section_name(const struct elf_file *file, size_t section)
{
    return elf_string(file, file->section_names, file->sections[section].sh_name);
}
