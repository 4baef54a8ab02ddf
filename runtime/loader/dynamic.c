#include "dynamic.h"

#include "dynamic_section.h"
#include "lib/base/system.h"
#include "lib/base/text.h"
#include "lib/describe/decode.h"

#include <string.h>
#include <sys/auxv.h>

struct lookup {
    struct wanted_symbol wanted;
    uint64_t user_bias;
    const struct link_map *user_map;
    bool is_user_initial;

    size_t position, initial_count, definers;
    bool has_reached_user;
    uint64_t found, fallback;
};

/* Returns whether the search is over. */
static bool search_object(struct lookup *lookup, const struct dynamic *dynamic, const char *name)
{
    bool is_initial = lookup->position++ < lookup->initial_count;

    lookup->has_reached_user |= lookup->user_bias == dynamic->bias;
    /* The vDSO defines clock_gettime and others, but nothing binds to it. */
    if (has_prefix(name, "linux-vdso"))
        return false;

    uint32_t index = find_symbol(dynamic, &lookup->wanted);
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
    for (bool is_over = false; map && !is_over; map = next_loaded(map)) {
        struct dynamic dynamic = read_dynamic_entries(map->l_ld, map->l_addr);
        is_over = search_object(lookup, &dynamic, map->l_name);
    }
    return 1;
}

static struct prediction run_lookup(struct lookup lookup)
{
    lookup.initial_count = count_initial_objects();
    each_loaded(search_loaded, &lookup);
    return (struct prediction){lookup.found ? lookup.found : lookup.fallback, lookup.definers != 1};
}

uint64_t look_up_symbol(const char *name)
{
    return run_lookup((struct lookup){.wanted = want_symbol(name, NULL), .is_user_initial = true})
        .address;
}

uint64_t find_kernel_clock(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    if (!header)
        return 0;
    struct module_image image = {(const void *)((const char *)header + header->e_phoff),
                                 header->e_phnum, NULL, 0, (uintptr_t)header};
    struct dynamic dynamic = read_dynamic(&image);
    struct wanted_symbol wanted = want_symbol(VDSO_CLOCK_NAME, NULL);
    uint32_t index = image.headers[0].p_vaddr == 0 ? find_symbol(&dynamic, &wanted) : 0;
    return index ? dynamic.bias + dynamic.symbols[index].st_value : 0;
}

static struct prediction predict(const struct dynamic *dynamic, const Elf64_Rela *relocation,
                                 const struct link_map *map, bool is_initial)
{
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    return run_lookup((struct lookup){
        .wanted = want_symbol(dynamic->strings + dynamic->symbols[symbol].st_name,
                              version_of(dynamic, symbol)),
        .user_bias = dynamic->bias,
        .user_map = map,
        .is_user_initial = is_initial,
    });
}

void each_lazy_slot(const struct module_image *image, const struct link_map *map, bool is_initial,
                    const struct slot_visitor *visitor)
{
    struct dynamic dynamic = read_dynamic(image);

    for (size_t i = 0; i < dynamic.stub_relocations.count; i++) {
        const Elf64_Rela *relocation = &dynamic.stub_relocations.list[i];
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

    for (size_t i = 0; i < dynamic.stub_relocations.count; i++) {
        const Elf64_Rela *relocation = &dynamic.stub_relocations.list[i];
        const Elf64_Sym *symbol = &dynamic.symbols[ELF64_R_SYM(relocation->r_info)];
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_value)
            visit(symbol->st_value, predict(&dynamic, relocation, NULL, true).address, data);
    }
}

size_t constructor_count(const struct module_image *image)
{
    struct dynamic dynamic = read_dynamic(image);
    const Elf64_Dyn *size = dynamic_entry(&dynamic, DT_INIT_ARRAYSZ);
    return size ? size->d_un.d_val / sizeof(void *) : 0;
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
