#include "dynamic.h"

#include "profile/system.h"
#include "profile/text.h"

#include <string.h>

struct dynamic {
    const Elf64_Dyn *entries;
    const char *strings;
    const Elf64_Sym *symbols;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *hash;
    const Elf64_Rela *stub_relocations;
    size_t stub_relocations_size;
};

static size_t initial_count;

/* The loader has made these absolute, unless the section is read-only. */
static const void *pointer_in(const struct module_image *image, const Elf64_Dyn *entry)
{
    uint64_t address = entry->d_un.d_ptr;
    return (const void *)(address < image->bias ? address + image->bias : address);
}

static struct dynamic read_dynamic(const struct module_image *image)
{
    const Elf64_Phdr *segment = image_header(image, PT_DYNAMIC);
    struct dynamic dynamic = {.entries = segment ? (void *)(image->bias + segment->p_vaddr) : NULL};

    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++)
        switch (entry->d_tag) {
        case DT_STRTAB:
            dynamic.strings = pointer_in(image, entry);
            break;
        case DT_SYMTAB:
            dynamic.symbols = pointer_in(image, entry);
            break;
        case DT_VERSYM:
            dynamic.versions = pointer_in(image, entry);
            break;
        case DT_GNU_HASH:
            dynamic.gnu_hash = pointer_in(image, entry);
            break;
        case DT_HASH:
            dynamic.hash = pointer_in(image, entry);
            break;
        case DT_JMPREL:
            dynamic.stub_relocations = pointer_in(image, entry);
            break;
        case DT_PLTRELSZ:
            dynamic.stub_relocations_size = entry->d_un.d_val;
            break;
        default:
            break;
        }
    return dynamic.strings && dynamic.symbols ? dynamic : (struct dynamic){0};
}

struct need {
    const char *name;
    size_t position;
};

static int find_needed(struct dl_phdr_info *info, size_t size, void *data)
{
    struct need *need = data;
    (void)size;
    need->position++;
    return info->dlpi_name && strcmp(base_name(info->dlpi_name), base_name(need->name)) == 0;
}

static int extend_initial(struct dl_phdr_info *info, size_t size, void *data)
{
    size_t *position = data;
    struct module_image image = image_of_loaded(info);
    struct dynamic dynamic = read_dynamic(&image);

    (void)size;
    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != DT_NEEDED)
            continue;
        struct need need = {dynamic.strings + entry->d_un.d_val, 0};
        if (dl_iterate_phdr(find_needed, &need))
            initial_count = max_of(initial_count, need.position);
    }
    return ++*position == initial_count;
}

/* They are the shortest start of the list that holds all that its members need. */
size_t count_initial_objects(void)
{
    size_t position = 0;
    if (initial_count == 0) {
        initial_count = 1;
        dl_iterate_phdr(extend_initial, &position);
    }
    return initial_count;
}

struct lookup {
    const char *name;
    uint32_t gnu_hash;
    const struct module_image *user;
    size_t position;
    bool has_reached_user;
    uint64_t found, fallback;
};

static bool defines(const struct dynamic *dynamic, uint32_t index, const char *name)
{
    enum { HIDDEN_VERSION = 0x8000 };
    const Elf64_Sym *symbol = &dynamic->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           !(dynamic->versions && (dynamic->versions[index] & HIDDEN_VERSION)) &&
           strcmp(dynamic->strings + symbol->st_name, name) == 0;
}

static uint32_t search_gnu_hash(const struct dynamic *dynamic, const struct lookup *lookup)
{
    const uint32_t *table = dynamic->gnu_hash;
    uint32_t bucket_count = table[0];
    uint32_t first_symbol = table[1];
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
    const uint32_t *hashes = buckets + bucket_count;

    for (uint32_t index = bucket_count ? buckets[lookup->gnu_hash % bucket_count] : 0; index;
         index++) {
        uint32_t hash = hashes[index - first_symbol];
        if ((hash | 1) == (lookup->gnu_hash | 1) && defines(dynamic, index, lookup->name))
            return index;
        if (hash & 1)
            break;
    }
    return 0;
}

static uint32_t search_sysv_hash(const struct dynamic *dynamic, const char *name)
{
    const uint32_t *buckets = dynamic->hash + 2;
    uint32_t bucket_count = dynamic->hash[0];
    uint32_t hash = 0;

    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(dynamic, index, name))
        index = buckets[bucket_count + index];
    return index;
}

static int search_object(struct dl_phdr_info *info, size_t size, void *data)
{
    struct lookup *lookup = data;
    struct module_image image = image_of_loaded(info);
    bool is_initial = lookup->position++ < initial_count;

    (void)size;
    lookup->has_reached_user |= lookup->user && lookup->user->bias == image.bias;
    bool is_in_scope = is_initial || lookup->has_reached_user;
    /* The vDSO defines clock_gettime and others, but nothing binds to it. */
    if ((!is_in_scope && lookup->fallback) || has_prefix(info->dlpi_name, "linux-vdso"))
        return 0;

    struct dynamic dynamic = read_dynamic(&image);
    uint32_t index = dynamic.gnu_hash ? search_gnu_hash(&dynamic, lookup)
                     : dynamic.hash   ? search_sysv_hash(&dynamic, lookup->name)
                                      : 0;
    if (index)
        *(is_in_scope ? &lookup->found : &lookup->fallback) =
            image.bias + dynamic.symbols[index].st_value;
    return lookup->found != 0;
}

uint64_t look_up_symbol(const char *name, const struct module_image *user)
{
    struct lookup lookup = {.name = name, .gnu_hash = 5381, .user = user};
    for (const char *letter = name; *letter; letter++)
        lookup.gnu_hash = lookup.gnu_hash * 33 + (unsigned char)*letter;
    dl_iterate_phdr(search_object, &lookup);
    return lookup.found ? lookup.found : lookup.fallback;
}

void each_canonical_stub(const struct module_image *executable,
                         void (*visit)(uint64_t stub, const char *name, void *data), void *data)
{
    struct dynamic dynamic = read_dynamic(executable);
    size_t count =
        dynamic.stub_relocations ? dynamic.stub_relocations_size / sizeof(Elf64_Rela) : 0;

    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = &dynamic.symbols[ELF64_R_SYM(dynamic.stub_relocations[i].r_info)];
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_value)
            visit(symbol->st_value, dynamic.strings + symbol->st_name, data);
    }
}
