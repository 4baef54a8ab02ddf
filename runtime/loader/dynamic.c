#include "dynamic.h"

#include "lib/base/system.h"
#include "lib/base/text.h"

#include <string.h>

struct dynamic {
    const Elf64_Dyn *entries;
    uint64_t bias;
    const char *strings;
    const Elf64_Sym *symbols;
    const uint16_t *versions;
    const Elf64_Verdef *defined_versions;
    const Elf64_Verneed *needed_versions;
    const uint32_t *gnu_hash, *hash;
    const Elf64_Rela *stub_relocations;
    size_t stub_relocations_size;
};

static size_t initial_count;

/* The loader adds the bias to the dynamic section's pointers, unless that section is read-only. */
static const void *pointer_in(uint64_t bias, const Elf64_Dyn *entry)
{
    uint64_t address = entry->d_un.d_ptr;
    return (const void *)(address < bias ? address + bias : address);
}

static struct dynamic read_entries(const Elf64_Dyn *entries, uint64_t bias)
{
    struct dynamic dynamic = {.entries = entries, .bias = bias};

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
            dynamic.stub_relocations = pointer_in(bias, entry);
            break;
        case DT_PLTRELSZ:
            dynamic.stub_relocations_size = entry->d_un.d_val;
            break;
        default:
            break;
        }
    return dynamic.strings && dynamic.symbols ? dynamic : (struct dynamic){0};
}

static struct dynamic read_dynamic(const struct module_image *image)
{
    const Elf64_Phdr *segment = image_header(image, PT_DYNAMIC);
    return read_entries(segment ? (void *)(image->bias + segment->p_vaddr) : NULL, image->bias);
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

/* The initial objects are the shortest start of the loader's list that includes every DT_NEEDED
 * library of its members. */
size_t count_initial_objects(void)
{
    size_t position = 0;
    if (initial_count == 0) {
        initial_count = 1;
        dl_iterate_phdr(extend_initial, &position);
    }
    return initial_count;
}

enum { HIDDEN_VERSION = 0x8000, FIRST_NAMED_VERSION = 2 };

static const void *after(const void *record, uint32_t distance)
{
    return distance ? (const char *)record + distance : NULL;
}

/* The name of a symbol's version, or NULL. */
static const char *version_of(const struct dynamic *dynamic, size_t symbol)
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

struct lookup {
    const char *name, *version; /* which may be NULL */
    uint32_t gnu_hash;
    uint64_t user_bias;
    const struct link_map *user_map;
    bool is_user_initial;

    size_t position, initial_count, definers;
    bool has_reached_user;
    uint32_t exact, by_default; /* symbols of the object that is being searched */
    uint64_t found, fallback;
};

/* As in the loader, a reference with no version takes a library's oldest, and one with a version
   also takes a definition that has none. */
static void consider(const struct dynamic *dynamic, uint32_t index, struct lookup *lookup)
{
    const Elf64_Sym *symbol = &dynamic->symbols[index];
    unsigned number = dynamic->versions ? dynamic->versions[index] : 0;

    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        strcmp(dynamic->strings + symbol->st_name, lookup->name) != 0)
        return;
    const char *version = lookup->version ? version_of(dynamic, index) : NULL;
    if (lookup->version ? !version || strcmp(version, lookup->version) == 0
                        : (number & ~HIDDEN_VERSION) <= FIRST_NAMED_VERSION)
        lookup->exact = index;
    else if (!lookup->version && !(number & HIDDEN_VERSION))
        lookup->by_default = index;
}

static void search_gnu_hash(const struct dynamic *dynamic, struct lookup *lookup)
{
    const uint32_t *table = dynamic->gnu_hash;
    uint32_t bucket_count = table[0];
    uint32_t first_symbol = table[1];
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
    const uint32_t *hashes = buckets + bucket_count;

    for (uint32_t index = bucket_count ? buckets[lookup->gnu_hash % bucket_count] : 0;
         index && !lookup->exact; index++) {
        uint32_t hash = hashes[index - first_symbol];
        if ((hash | 1) == (lookup->gnu_hash | 1))
            consider(dynamic, index, lookup);
        if (hash & 1)
            break;
    }
}

static void search_sysv_hash(const struct dynamic *dynamic, struct lookup *lookup)
{
    const uint32_t *buckets = dynamic->hash + 2;
    uint32_t bucket_count = dynamic->hash[0];
    uint32_t hash = 0;

    for (const char *letter = lookup->name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !lookup->exact;
         index = buckets[bucket_count + index])
        consider(dynamic, index, lookup);
}

/* Returns whether the search is over. */
static bool search_object(struct lookup *lookup, const struct dynamic *dynamic, const char *name)
{
    bool is_initial = lookup->position++ < lookup->initial_count;

    lookup->has_reached_user |= lookup->user_bias == dynamic->bias;
    lookup->exact = lookup->by_default = 0;
    /* The vDSO defines clock_gettime and others, but nothing binds to it. */
    if (has_prefix(name, "linux-vdso"))
        return false;
    if (dynamic->gnu_hash)
        search_gnu_hash(dynamic, lookup);
    else if (dynamic->hash)
        search_sysv_hash(dynamic, lookup);

    uint32_t index = lookup->exact ? lookup->exact : lookup->by_default;
    uint64_t *result = is_initial || lookup->has_reached_user ? &lookup->found : &lookup->fallback;
    if (index && !*result)
        *result = dynamic->bias + dynamic->symbols[index].st_value;
    lookup->definers += index != 0;
    return lookup->found && (lookup->definers > 1 || (is_initial && lookup->is_user_initial));
}

/* dl_iterate_phdr shows only the caller's namespace, so a known link map is walked instead. The
 * callback is still used for its lock, which keeps every namespace from changing. */
static int search_loaded(struct dl_phdr_info *info, size_t size, void *data)
{
    struct lookup *lookup = data;
    const struct link_map *map = lookup->user_map;

    (void)size;
    if (!map) {
        struct module_image image = image_of_loaded(info);
        struct dynamic dynamic = read_dynamic(&image);
        return search_object(lookup, &dynamic, info->dlpi_name);
    }
    while (map->l_prev)
        map = map->l_prev;
    if (map->l_addr != info->dlpi_addr)
        lookup->initial_count = SIZE_MAX;
    for (bool is_over = false; map && !is_over; map = map->l_next) {
        struct dynamic dynamic = read_entries(map->l_ld, map->l_addr);
        is_over = search_object(lookup, &dynamic, map->l_name);
    }
    return 1;
}

static struct prediction run_lookup(struct lookup lookup)
{
    lookup.initial_count = initial_count;
    lookup.gnu_hash = 5381;
    for (const char *letter = lookup.name; *letter; letter++)
        lookup.gnu_hash = lookup.gnu_hash * 33 + (unsigned char)*letter;
    dl_iterate_phdr(search_loaded, &lookup);
    return (struct prediction){lookup.found ? lookup.found : lookup.fallback, lookup.definers != 1};
}

uint64_t look_up_symbol(const char *name)
{
    return run_lookup((struct lookup){.name = name, .is_user_initial = true}).address;
}

static size_t stub_count(const struct dynamic *dynamic)
{
    return dynamic->stub_relocations ? dynamic->stub_relocations_size / sizeof(Elf64_Rela) : 0;
}

static struct prediction predict(const struct dynamic *dynamic, const Elf64_Rela *relocation,
                                 const struct link_map *map, bool is_initial)
{
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    return run_lookup((struct lookup){
        .name = dynamic->strings + dynamic->symbols[symbol].st_name,
        .version = version_of(dynamic, symbol),
        .user_bias = dynamic->bias,
        .user_map = map,
        .is_user_initial = is_initial,
    });
}

void each_lazy_slot(const struct module_image *image, const struct link_map *map, bool is_initial,
                    const struct slot_visitor *visitor)
{
    struct dynamic dynamic = read_dynamic(image);

    for (size_t i = 0; i < stub_count(&dynamic); i++) {
        const Elf64_Rela *relocation = &dynamic.stub_relocations[i];
        struct prediction *wanted = ELF64_R_SYM(relocation->r_info)
                                        ? visitor->wants(relocation->r_offset, visitor->data)
                                        : NULL;
        if (wanted)
            *wanted = predict(&dynamic, relocation, map, is_initial);
    }
}

void each_canonical_stub(const struct module_image *executable,
                         void (*visit)(uint64_t stub, uint64_t target, void *data), void *data)
{
    struct dynamic dynamic = read_dynamic(executable);

    for (size_t i = 0; i < stub_count(&dynamic); i++) {
        const Elf64_Rela *relocation = &dynamic.stub_relocations[i];
        const Elf64_Sym *symbol = &dynamic.symbols[ELF64_R_SYM(relocation->r_info)];
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_value)
            visit(symbol->st_value, predict(&dynamic, relocation, NULL, true).address, data);
    }
}

size_t constructor_count(const struct module_image *image)
{
    for (const Elf64_Dyn *entry = read_dynamic(image).entries; entry && entry->d_tag != DT_NULL;
         entry++)
        if (entry->d_tag == DT_INIT_ARRAYSZ)
            return entry->d_un.d_val / sizeof(void *);
    return 0;
}

bool needs_library(const struct module_image *image, const char *name)
{
    struct dynamic dynamic = read_dynamic(image);

    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp(base_name(dynamic.strings + entry->d_un.d_val), name) == 0)
            return true;
    return false;
}
