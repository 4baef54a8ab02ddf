/* The sections of a module's file, which the loader does not map. */
#ifndef ARCTALLY_LIB_DESCRIBE_ELF_FILE_H
#define ARCTALLY_LIB_DESCRIBE_ELF_FILE_H

#include "lib/profile/identity.h"
#include "lib/profile/tables_file.h"

struct elf_file {
    struct module_image image;
    const Elf64_Shdr *sections;
    size_t section_count, section_names;
};

/* Returns an error or 0. */
int elf_open(struct elf_file *file, const char *path);
/* The same for a private mapping of the whole file, which is unmapped on failure too. */
bool elf_take(struct elf_file *file, const void *mapped, size_t size);
void elf_close(struct elf_file *file);
/* Takes what has been read out of the process's memory. Pointers into the file stay good. */
void elf_drop_pages(const struct elf_file *file);

/* Each of these gives an empty result for anything out of range. */
struct bytes elf_section_bytes(const struct elf_file *file, size_t section);
const char *elf_string(const struct elf_file *file, size_t section, size_t offset);
const char *elf_section_name(const struct elf_file *file, size_t section);

#endif
