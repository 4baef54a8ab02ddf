/* The sections of a loaded module's file, which the loader does not map. */
#ifndef ARCTALLY_RUNTIME_ELF_FILE_H
#define ARCTALLY_RUNTIME_ELF_FILE_H

#include "objects.h"

struct elf_file {
    struct module_image image;
    const Elf64_Shdr *sections;
    size_t section_count, section_names;
};

/* Fails if the file is not the one that was loaded. */
bool elf_open(struct elf_file *file, struct object *object, struct failure *failure);
void elf_close(struct elf_file *file);
/* Takes what has been read out of the process's memory. Pointers into the file stay good. */
void elf_drop_pages(const struct elf_file *file);

/* Each of these gives an empty result for anything out of range. */
struct bytes elf_section_bytes(const struct elf_file *file, size_t section);
const char *elf_string(const struct elf_file *file, size_t section, size_t offset);
const char *elf_section_name(const struct elf_file *file, size_t section);

#endif
