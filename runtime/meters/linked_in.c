#include "linked_in.h"

#include "diversions.h"
#include "lib/base/hash.h"
#include "runtime/core/process.h"
#include "runtime/loader/object_file.h"
#include "string_functions.h"

/* The executable's file, and its functions. */
struct symbols {
    struct elf_file file;
    struct zone zone;
    struct table all; /* struct named_symbol */
};

struct named_symbol {
    uint64_t name_hash;
    const Elf64_Sym *symbol;
};

/* A static link makes some of the C library's symbols local, so those count where no other has the
 * name. */
static bool open_symbols(struct symbols *symbols)
{
    static struct failure ignored;

    symbols->all = KEYED_TABLE(&symbols->zone, struct named_symbol, symbol);
    if (!open_object_file(&symbols->file, process.executable, &ignored))
        return false;
    for (size_t i = 0; i < symbols->file.section_count; i++) {
        const Elf64_Shdr *section = &symbols->file.sections[i];
        struct bytes bytes = elf_section_bytes(&symbols->file, i);
        for (size_t k = 0; section->sh_type == SHT_SYMTAB && k < bytes.size / sizeof(Elf64_Sym);
             k++) {
            const Elf64_Sym *symbol = (const Elf64_Sym *)bytes.data + k;
            unsigned type = ELF64_ST_TYPE(symbol->st_info);
            if (!symbol->st_shndx || (type != STT_FUNC && type != STT_GNU_IFUNC))
                continue;
            struct named_symbol *named = table_intern(
                &symbols->all, &(uint64_t){hash_string(
                                   elf_string(&symbols->file, section->sh_link, symbol->st_name))});
            if (named && (!named->symbol || ELF64_ST_BIND(symbol->st_info) != STB_LOCAL ||
                          type == STT_GNU_IFUNC))
                named->symbol = symbol;
        }
    }
    return true;
}

static void close_symbols(struct symbols *symbols)
{
    elf_close(&symbols->file);
    zone_release(&symbols->zone);
}

/* Empty if there is no such function of that type. */
static struct span code_of(const struct symbols *symbols, const char *name, unsigned type)
{
    const struct named_symbol *named = table_find(&symbols->all, &(uint64_t){hash_string(name)});
    uint64_t start = named ? process.executable->image.bias + named->symbol->st_value : 0;

    return named && ELF64_ST_TYPE(named->symbol->st_info) == type
               ? (struct span){start, start + named->symbol->st_size}
               : (struct span){0};
}

static bool has(const struct symbols *symbols, const char *name)
{
    return code_of(symbols, name, STT_FUNC).start != 0;
}

bool bind_linked_strings(void)
{
    struct rebinding_set *set = &string_functions;
    struct symbols symbols = {0};

    if (!open_symbols(&symbols))
        return false;
    for (size_t i = 0; i < set->count; i++) {
        uint64_t chooser = code_of(&symbols, set->list[i].name, STT_GNU_IFUNC).start;
        set->list[i].original = chooser ? call_chooser(chooser) : 0;
    }
    bool is_bound = can_measure_strings();
    if (is_bound)
        add_rebinding_set(set);
    for (size_t i = 0; is_bound && i < symbols.file.section_count; i++) {
        struct bytes bytes = elf_section_bytes(&symbols.file, i);
        const Elf64_Shdr *section = &symbols.file.sections[i];
        if (section->sh_type == SHT_RELA && (section->sh_flags & SHF_ALLOC))
            rebind_chosen(set, (struct relocations){bytes.data, bytes.size / sizeof(Elf64_Rela)},
                          process.executable->image.bias);
    }
    close_symbols(&symbols);
    return is_bound;
}

static struct span find_function(const char *name, const void *symbols)
{
    return code_of(symbols, name, STT_FUNC);
}

bool bind_linked_allocator(void)
{
    struct symbols symbols = {0};

    if (!open_symbols(&symbols))
        return false;
    bool is_bound =
        divert_allocator(process.executable, has(&symbols, "_int_malloc"), find_function, &symbols);
    close_symbols(&symbols);
    return is_bound;
}

bool has_second_allocator(void)
{
    static const char names[][12] = {"je_malloc", "mi_malloc", "tc_malloc"};
    struct symbols symbols = {0};
    bool has_one = false;

    if (!open_symbols(&symbols))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        has_one |=
            has(&symbols, names[i]) && (!has(&symbols, "malloc") || has(&symbols, "_int_malloc"));
    close_symbols(&symbols);
    return has_one;
}
