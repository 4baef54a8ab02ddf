/* One loaded object's dynamic section, and its symbols. */
#ifndef ARCTALLY_RUNTIME_DYNAMIC_SECTION_H
#define ARCTALLY_RUNTIME_DYNAMIC_SECTION_H

#include "lib/profile/identity.h"

struct relocations {
    const Elf64_Rela *list;
    size_t count;
};

/* All zero if the object has no symbols. */
struct dynamic {
    const Elf64_Dyn *entries;
    uint64_t bias;
    const char *strings;
    const Elf64_Sym *symbols;
    const uint16_t *versions;
    const Elf64_Verdef *defined_versions;
    const Elf64_Verneed *needed_versions;
    const uint32_t *gnu_hash, *hash;
    struct relocations stub_relocations;
    struct relocations data_relocations; /* without the leading ones that only add the bias */
};

struct dynamic read_dynamic_entries(const Elf64_Dyn *entries, uint64_t bias);
struct dynamic read_dynamic(const struct module_image *image);

/* The first entry with that tag, or NULL. */
const Elf64_Dyn *dynamic_entry(const struct dynamic *dynamic, int64_t tag);

size_t symbol_count(const struct dynamic *dynamic);

/* The name of a symbol's version, or NULL. */
const char *version_of(const struct dynamic *dynamic, size_t symbol);

struct wanted_symbol {
    const char *name, *version;
    uint32_t gnu_hash;
    bool wants_default; /* as dlsym does, where a reference with no version takes the oldest */
};

/* `version` may be NULL. */
struct wanted_symbol want_symbol(const char *name, const char *version);

/* The index of the object's own definition, or 0. */
uint32_t find_symbol(const struct dynamic *dynamic, const struct wanted_symbol *wanted);

#endif
