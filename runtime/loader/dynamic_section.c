#include "dynamic_section.h"

#include "lib/base/system.h"

#include <string.h>

/* The loader adds the bias to the dynamic section's pointers, unless that section is read-only. */
static const void *pointer_in(uint64_t bias, const Elf64_Dyn *entry)
{
    uint64_t address = entry->d_un.d_ptr;
    return (const void *)(address < bias ? address + bias : address);
}

struct dynamic read_dynamic_entries(const Elf64_Dyn *entries, uint64_t bias)
{
    struct dynamic dynamic = {.entries = entries, .bias = bias};
    size_t relative = 0;

    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++)
        switch (entry->d_tag) {
        case DT_STRTAB:
            dynamic.strings = pointer_in(bias, entry);
            break;
        case DT_SYMTAB:
            dynamic.symbols = pointer_in(bias, entry);
            break;
        case DT_VERSYM:
            dynamic.versions = pointer_in(bias, entry);
            break;
        case DT_VERDEF:
            dynamic.defined_versions = (const void *)(bias + entry->d_un.d_ptr);
            break;
        case DT_VERNEED:
            dynamic.needed_versions = (const void *)(bias + entry->d_un.d_ptr);
            break;
        case DT_GNU_HASH:
            dynamic.gnu_hash = pointer_in(bias, entry);
            break;
        case DT_HASH:
            dynamic.hash = pointer_in(bias, entry);
            break;
        case DT_JMPREL:
            dynamic.stub_relocations.list = pointer_in(bias, entry);
            break;
        case DT_PLTRELSZ:
            dynamic.stub_relocations.count = entry->d_un.d_val / sizeof(Elf64_Rela);
            break;
        case DT_RELA:
            dynamic.data_relocations.list = pointer_in(bias, entry);
            break;
        case DT_RELASZ:
            dynamic.data_relocations.count = entry->d_un.d_val / sizeof(Elf64_Rela);
            break;
        case DT_RELACOUNT:
            relative = entry->d_un.d_val;
            break;
        default:
            break;
        }
    if (relative && relative <= dynamic.data_relocations.count)
        dynamic.data_relocations = (struct relocations){dynamic.data_relocations.list + relative,
                                                        dynamic.data_relocations.count - relative};
    return dynamic.strings && dynamic.symbols ? dynamic : (struct dynamic){0};
}

struct dynamic read_dynamic(const struct module_image *image)
{
    const Elf64_Phdr *segment = image_header(image, PT_DYNAMIC);
    return read_dynamic_entries(segment ? (void *)(image->bias + segment->p_vaddr) : NULL,
                                image->bias);
}

const Elf64_Dyn *dynamic_entry(const struct dynamic *dynamic, int64_t tag)
{
    for (const Elf64_Dyn *entry = dynamic->entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

enum { HIDDEN_VERSION = 0x8000, FIRST_NAMED_VERSION = 2 };

static const void *after(const void *record, uint32_t distance)
{
    return distance ? (const char *)record + distance : NULL;
}

const char *version_of(const struct dynamic *dynamic, size_t symbol)
{
    unsigned number = dynamic->versions ? dynamic->versions[symbol] & ~HIDDEN_VERSION : 0;

    if (number < FIRST_NAMED_VERSION)
        return NULL;
    for (const Elf64_Verdef *own = dynamic->defined_versions; own; own = after(own, own->vd_next))
        if (own->vd_ndx == number)
            return dynamic->strings + ((const Elf64_Verdaux *)after(own, own->vd_aux))->vda_name;
    for (const Elf64_Verneed *file = dynamic->needed_versions; file;
         file = after(file, file->vn_next))
        for (const Elf64_Vernaux *need = after(file, file->vn_aux); need;
             need = after(need, need->vna_next))
            if ((need->vna_other & ~HIDDEN_VERSION) == number)
                return dynamic->strings + need->vna_name;
    return NULL;
}

struct wanted_symbol want_symbol(const char *name, const char *version)
{
    struct wanted_symbol wanted = {name, version, 5381, false};
    for (const char *letter = name; *letter; letter++)
        wanted.gnu_hash = wanted.gnu_hash * 33 + (unsigned char)*letter;
    return wanted;
}

struct search {
    const struct wanted_symbol *wanted;
    uint32_t exact, by_default;
};

/* As in the loader, a reference with no version takes a library's oldest, and one with a version
   also takes a definition that has none. */
static void consider(const struct dynamic *dynamic, uint32_t index, struct search *search)
{
    const struct wanted_symbol *wanted = search->wanted;
    const Elf64_Sym *symbol = &dynamic->symbols[index];
    unsigned number = dynamic->versions ? dynamic->versions[index] : 0;

    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        strcmp(dynamic->strings + symbol->st_name, wanted->name) != 0)
        return;
    const char *version = wanted->version ? version_of(dynamic, index) : NULL;
    if (wanted->version
            ? !version || strcmp(version, wanted->version) == 0
            : !wanted->wants_default && (number & ~HIDDEN_VERSION) <= FIRST_NAMED_VERSION)
        search->exact = index;
    else if (!wanted->version && !(number & HIDDEN_VERSION))
        search->by_default = index;
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[];
};

static const uint32_t *buckets_of(const struct gnu_hash *table)
{
    return (const uint32_t *)(table->filter + table->filter_words);
}

/* Its lowest bit marks the end of a chain. */
static uint32_t hash_of(const struct gnu_hash *table, uint32_t symbol)
{
    return buckets_of(table)[table->bucket_count + symbol - table->first_symbol];
}

static void search_gnu_hash(const struct dynamic *dynamic, struct search *search)
{
    const struct gnu_hash *table = (const void *)dynamic->gnu_hash;
    uint32_t wanted = search->wanted->gnu_hash;

    if (!table->bucket_count ||
        !(table->filter[wanted / 64 & (table->filter_words - 1)] >> wanted % 64 & 1))
        return;
    for (uint32_t index = buckets_of(table)[wanted % table->bucket_count]; index && !search->exact;
         index++) {
        if ((hash_of(table, index) | 1) == (wanted | 1))
            consider(dynamic, index, search);
        if (hash_of(table, index) & 1)
            break;
    }
}

static void search_sysv_hash(const struct dynamic *dynamic, struct search *search)
{
    const uint32_t *buckets = dynamic->hash + 2;
    uint32_t bucket_count = dynamic->hash[0];
    uint32_t hash = 0;

    for (const char *letter = search->wanted->name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !search->exact;
         index = buckets[bucket_count + index])
        consider(dynamic, index, search);
}

uint32_t find_symbol(const struct dynamic *dynamic, const struct wanted_symbol *wanted)
{
    struct search search = {.wanted = wanted};

    if (dynamic->gnu_hash)
        search_gnu_hash(dynamic, &search);
    else if (dynamic->hash)
        search_sysv_hash(dynamic, &search);
    return search.exact ? search.exact : search.by_default;
}

/* No entry gives it, but the last symbol ends the last chain. */
size_t symbol_count(const struct dynamic *dynamic)
{
    const struct gnu_hash *table = (const void *)dynamic->gnu_hash;
    uint32_t last = 0;

    if (!table)
        return dynamic->hash ? dynamic->hash[1] : 0;
    for (uint32_t i = 0; i < table->bucket_count; i++)
        last = (uint32_t)max_of(last, buckets_of(table)[i]);
    while (last && !(hash_of(table, last) & 1))
        last++;
    return last ? last + 1 : table->first_symbol;
}
