#include "describe.h"

#include "decode.h"
#include "describe_blocks.h"
#include "lib/base/system.h"
#include "lib/layout/abi.h"
#include "lib/profile/builder.h"

#include <string.h>

/* An ifunc's name, by the address of its resolver. */
struct ifunc {
    uint64_t resolver;
    const char *name;
};

/* A site that calls through a GOT slot. Its import has no index until the imports are sorted. */
struct slot_call {
    uint64_t slot;
    uint32_t site;
};

/* An instrumented function, as its record names it. */
struct recorded {
    uint64_t address;
    const char *name;
};

/* As runtime/arch/wrapper.S writes it. */
struct wrapper {
    unsigned char code[12];
    int32_t original; /* the distance from the wrapper */
};

struct describer {
    struct elf_file file;
    uint64_t wrappers, wrapper_count;
    struct builder builder;
    struct table ifuncs, slot_calls, recorded;
    size_t items_read, records_size;
    bool has_records;
};

static uint32_t counter_index(const struct describer *describer, uint64_t address)
{
    uint64_t index = (address - describer->builder.info.counters) / sizeof(uint64_t);
    return address && index < describer->builder.info.counter_count ? (uint32_t)index : NO_INDEX;
}

/* Each record and symbol is read once, so a large file need not be in memory all at once. */
static void note_item_read(struct describer *describer)
{
    enum { ITEMS_IN_MEMORY = 16384 };
    if (++describer->items_read % ITEMS_IN_MEMORY == 0)
        elf_drop_pages(&describer->file);
}

/* Most symbols only repeat a record, and leaving them out halves the builder's work. */
static bool repeats_record(const struct describer *describer, const Elf64_Sym *symbol,
                           const char *name)
{
    const struct recorded *function = find_exactly(
        describer->recorded.records, describer->recorded.count, sizeof *function, symbol->st_value);
    return function && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           strcmp(function->name, name) == 0;
}

static void read_symbols(struct describer *describer, size_t section)
{
    struct bytes table = elf_section_bytes(&describer->file, section);
    const Elf64_Sym *symbols = table.data;
    uint64_t unit = 0;

    for (size_t i = 0; i < table.size / sizeof *symbols; i++) {
        const char *name = elf_string(&describer->file, describer->file.sections[section].sh_link,
                                      symbols[i].st_name);
        note_item_read(describer);
        if (!repeats_record(describer, &symbols[i], name))
            builder_add_symbol(&describer->builder, &symbols[i], name, &unit);
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_GNU_IFUNC)
            continue;
        struct ifunc *ifunc = table_intern(&describer->ifuncs, &symbols[i].st_value);
        if (ifunc && (!ifunc->name || (ifunc->name[0] == '_' && name[0] != '_')))
            ifunc->name = name;
    }
}

static void add_import(struct describer *describer, uint64_t slot, const char *name)
{
    struct module_import *import = table_intern(&describer->builder.imports, &slot);
    if (import && !import->name)
        import->name = strings_add(&describer->builder.strings, name, strlen(name));
}

static void read_relocations(struct describer *describer, size_t section)
{
    const struct elf_file *file = &describer->file;
    size_t symbol_section = file->sections[section].sh_link;
    struct bytes table = elf_section_bytes(file, section);
    struct bytes symbols = elf_section_bytes(file, symbol_section);

    for (size_t i = 0; i < table.size / sizeof(Elf64_Rela); i++) {
        const Elf64_Rela *relocation = (const Elf64_Rela *)table.data + i;
        uint64_t type = ELF64_R_TYPE(relocation->r_info);
        uint64_t index = ELF64_R_SYM(relocation->r_info);
        if (type == RELOCATION_INDIRECT) {
            const struct ifunc *ifunc = table_find(&describer->ifuncs, &relocation->r_addend);
            add_import(describer, relocation->r_offset, ifunc ? ifunc->name : "");
        } else if ((type == RELOCATION_JUMP_SLOT || type == RELOCATION_GLOBAL_DATA) &&
                   index < symbols.size / sizeof(Elf64_Sym)) {
            const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.data + index;
            if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
                add_import(
                    describer, relocation->r_offset,
                    elf_string(file, file->sections[symbol_section].sh_link, symbol->st_name));
        }
    }
}

/* They follow the module's own. */
static uint32_t take_pad_counters(struct describer *describer, uint32_t count)
{
    struct module_info *info = &describer->builder.info;
    info->pad_counter_count += count;
    return (uint32_t)(info->counter_count + info->pad_counter_count - count);
}

static void add_pad(struct describer *describer, uint64_t address, uint64_t flags)
{
    if (CAN_ARM_COUNTING_PADS || !(flags & PAD_COUNTS))
        table_append(&describer->builder.pads, &(struct module_pad){address, flags}, 1);
}

/* Whether a branch to a stub can take the call's own place. Its pad then only leads to the door. */
static bool is_replaceable(const struct module_image *image,
                           const struct arctally_site_record *record)
{
    if (record->flags & ARCTALLY_TARGET_IN_REGISTER)
        return is_long_call(image, record->address);
    return !(record->flags & ARCTALLY_INDIRECT) && has_full_reach(image, record->address);
}

static void make_dormant(struct describer *describer, struct module_site *site,
                         const struct arctally_site_record *record)
{
    bool pad_counts =
        (record->flags & ARCTALLY_FOLLOWS_PAD) && !is_replaceable(&describer->file.image, record);

    if (record->flags & ARCTALLY_FOLLOWS_PAD)
        add_pad(describer, site->address - PAD_SIZE, pad_counts ? PAD_COUNTS : 0);
    site->flags |= SITE_IS_DORMANT | (pad_counts ? SITE_HAS_PAD : 0) |
                   (record->flags & ARCTALLY_KEEPS_SCRATCH ? SITE_KEEPS_SCRATCH : 0);
    if (record->flags & ARCTALLY_TARGET_IN_REGISTER) {
        site->flags |= SITE_TARGET_IN_REGISTER | (uint32_t)record->counter << SITE_REGISTER_SHIFT;
        site->counter = site->kind == SITE_CACHED ? take_pad_counters(describer, 2) : NO_INDEX;
    } else {
        site->counter = take_pad_counters(describer, 1);
    }
}

/* The function that a call of `address` stands for. */
static uint64_t unwrapped(const struct describer *describer, uint64_t address)
{
    const struct wrapper *wrapper =
        (address - describer->wrappers) / sizeof *wrapper < describer->wrapper_count
            ? image_bytes(&describer->file.image, address, sizeof *wrapper)
            : NULL;
    return wrapper ? address + (uint64_t)(int64_t)wrapper->original : address;
}

static void add_site(struct describer *describer, const struct arctally_site_record *record,
                     bool has_pads)
{
    struct module_site site = {
        .address = record->address,
        .call_distance = (int32_t)record->flags >> ARCTALLY_CALL_DISTANCE_SHIFT,
        .counter = counter_index(describer, record->counter),
        .line = record->line,
        .kind = record->flags & ARCTALLY_CACHED ? SITE_CACHED : SITE_INDIRECT,
        .flags = record->flags & ARCTALLY_TAIL_CALL ? SITE_TAIL_CALL : 0,
    };
    struct call_target target = {TARGET_NONE, 0};
    uint32_t index = describer->builder.sites.count;

    if (has_pads)
        make_dormant(describer, &site, record);
    if (!(record->flags & ARCTALLY_INDIRECT))
        target = decode_call(&describer->file.image, record->address);
    if (target.kind == TARGET_CODE) {
        site.kind = SITE_DIRECT;
        site.target_address = unwrapped(describer, target.address);
    }
    if (table_append(&describer->builder.sites, &site, 1) && target.kind == TARGET_SLOT) {
        add_import(describer, target.address, "");
        table_append(&describer->slot_calls, &(struct slot_call){target.address, index}, 1);
    }
}

static uint64_t counter_address(const struct origin *origin, uint64_t offset)
{
    return offset ? origin->counters + offset : 0;
}

/* NULL unless it ends within the record. */
static const char *after_string(const char *text, const char *end)
{
    while (text && text < end)
        if (*text++ == '\0')
            return text;
    return NULL;
}

/* Growing these would copy more than all the rest. */
static void reserve_blocks(struct describer *describer)
{
    struct builder *builder = &describer->builder;

    table_reserve(&builder->flows, describer->records_size / builder->flows.record_size);
    table_reserve(&builder->stretches, describer->records_size / builder->stretches.record_size);
}

static void add_record(struct describer *describer, const struct arctally_function_record *record,
                       const struct origin *origin)
{
    enum { FLAGS_OF_RECORD = ARCTALLY_SCOPE_IS_UNIT | ARCTALLY_LAST_OF_ORIGIN };
    const struct arctally_site_record *sites = (const void *)(record + 1);
    const char *name = (const char *)(sites + record->site_count);
    const char *end = (const char *)record + record->record_size;
    struct module_function function = {
        .address = origin->code + record->address,
        .size = record->size,
        .flags = record->flags & ~(uint32_t)FLAGS_OF_RECORD,
        .line = record->line,
        .counter = counter_index(describer, counter_address(origin, record->counter)),
    };

    const char *source_file = after_string(name, end);
    const char *rest = after_string(source_file, end);

    /* The linker leaves the records of discarded code behind, at address 0 or nearby. */
    if (!rest || function.address < sizeof(Elf64_Ehdr) ||
        !image_segment(&describer->file.image, function.address, PF_X))
        return;

    if ((record->flags & ARCTALLY_HAS_BLOCKS) && !describer->builder.flows.capacity)
        reserve_blocks(describer);
    uint64_t cold_code = origin->cold_code + record->cold_address;
    size_t rest_size = (size_t)(end - rest) / 8 * 8;
    if ((record->flags & ARCTALLY_HAS_BLOCKS) &&
        !describe_blocks(&describer->builder, (struct bytes){end - rest_size, rest_size},
                         (struct origin){function.address, cold_code, origin->counters}))
        function.flags &= ~(uint32_t)ARCTALLY_HAS_BLOCKS;

    bool has_pads = record->flags & ARCTALLY_HAS_PADS;
    if (has_pads) {
        function.counter = record->counter ? take_pad_counters(describer, 1) : NO_INDEX;
        function.pad = record->counter ? (uint32_t)record->counter - 1 : 0;
        if (record->counter)
            add_pad(describer, function.address + function.pad, PAD_AT_ENTRY | PAD_COUNTS);
    }

    uint64_t scope = record->flags & ARCTALLY_SCOPE_IS_UNIT ? origin->counters : record->scope;
    if (record->flags & ARCTALLY_OUTSIDE)
        describer->builder.info.outside = function.address;
    if (record->flags & ARCTALLY_EXCLUDED)
        function.flags |= FUNCTION_PLAIN;
    /* The builder reads the name again at its end, which would bring the record back into memory.
     */
    name = zone_copy_string(describer->builder.zone, name, strlen(name));
    if (!name)
        return;
    if (function.size && !(function.flags & FUNCTION_PLAIN))
        table_append(&describer->recorded, &(struct recorded){function.address, name}, 1);
    builder_add_function(&describer->builder, function, name, source_file, scope);
    function.address = cold_code;
    if (record->cold_size && function.address) {
        function.size = record->cold_size;
        function.flags |= FUNCTION_COLD;
        function.counter = NO_INDEX;
        builder_add_function(&describer->builder, function, name, source_file, scope);
    }
    for (size_t i = 0; i < record->site_count; i++) {
        struct arctally_site_record site = sites[i];
        site.address += site.flags & ARCTALLY_IN_COLD_CODE ? origin->cold_code : origin->code;
        site.counter = has_pads ? site.counter : counter_address(origin, site.counter);
        if (site.flags & ARCTALLY_ONLY_PAD)
            add_pad(describer, site.address, site.flags & ARCTALLY_TAIL_CALL ? PAD_AT_ENTRY : 0);
        else
            add_site(describer, &site, has_pads);
    }
    describer->has_records = true;
    note_item_read(describer);
}

/* NULL unless a whole record is there. */
static const struct arctally_function_record *record_at(struct bytes records, uint64_t offset)
{
    const struct arctally_function_record *record = NULL;

    if (offset % 8 != 0 || offset > records.size || records.size - offset < sizeof *record)
        return NULL;
    record = (const void *)((const char *)records.data + offset);
    return record->record_size >= sizeof *record && record->record_size <= records.size - offset
               ? record
               : NULL;
}

static void read_origins(struct describer *describer, size_t section, struct bytes records)
{
    struct bytes table = elf_section_bytes(&describer->file, section);

    for (size_t i = 0; i < table.size / sizeof(struct arctally_origin); i++) {
        const struct arctally_origin *stored = (const struct arctally_origin *)table.data + i;
        uint64_t address = describer->file.sections[section].sh_addr + i * sizeof *stored;
#define NAMED_BY(field)                                                                            \
    (address + offsetof(struct arctally_origin, field) + (uint64_t)stored->field)
        struct origin origin = {NAMED_BY(code), stored->cold_code ? NAMED_BY(cold_code) : 0,
                                NAMED_BY(counters)};
        uint64_t at = NAMED_BY(records);
#undef NAMED_BY
        for (const struct arctally_function_record *record = NULL;
             (record = record_at(records, at)); at += record->record_size) {
            add_record(describer, record, &origin);
            if (record->flags & ARCTALLY_LAST_OF_ORIGIN)
                break;
        }
    }
}

static void read_records(struct describer *describer, size_t section)
{
    struct bytes records = elf_section_bytes(&describer->file, section);

    describer->records_size = records.size;
    table_reserve(&describer->builder.sites, records.size / sizeof(struct arctally_site_record));
    for (size_t i = 0; i < describer->file.section_count; i++)
        if (strcmp(elf_section_name(&describer->file, i), ARCTALLY_ORIGINS_SECTION) == 0)
            read_origins(describer, i, records);
}

static uint32_t import_index(const struct builder *builder, uint64_t slot)
{
    const struct table *imports = &builder->imports;
    const void *import = find_exactly(imports->records, imports->count, imports->record_size, slot);
    return import ? table_index(imports, import) : NO_INDEX;
}

static void read_stubs(struct describer *describer, size_t section)
{
    const Elf64_Shdr *header = &describer->file.sections[section];

    for (uint64_t at = 0; at < elf_section_bytes(&describer->file, section).size;
         at += STUB_ALIGNMENT) {
        uint64_t slot = decode_stub(&describer->file.image, header->sh_addr + at);
        struct module_stub stub = {header->sh_addr + at, import_index(&describer->builder, slot),
                                   0};
        if (stub.import != NO_INDEX)
            table_append(&describer->builder.stubs, &stub, 1);
    }
}

static void make_import(struct module_site *site, uint32_t index)
{
    site->kind = SITE_IMPORT;
    site->import_index = index;
}

static void link_sites_to_imports(struct describer *describer)
{
    struct builder *builder = &describer->builder;
    const struct table *stubs = &builder->stubs;

    table_sort(&builder->stubs);
    EACH (struct module_site, site, &builder->sites) {
        const struct module_stub *stub =
            site->kind == SITE_DIRECT
                ? find_exactly(stubs->records, stubs->count, sizeof *stub, site->target_address)
                : NULL;
        if (stub)
            make_import(site, stub->import);
    }
    EACH (const struct slot_call, call, &describer->slot_calls)
        make_import(table_at(&builder->sites, call->site), import_index(builder, call->slot));
}

/* Returns whether the section is there. */
static bool find_items(const struct elf_file *file, const char *name, size_t size,
                       uint64_t *address, uint64_t *count)
{
    for (size_t i = 0; i < file->section_count; i++)
        if (strcmp(elf_section_name(file, i), name) == 0) {
            *address = file->sections[i].sh_addr;
            *count = file->sections[i].sh_size / size;
            return true;
        }
    return false;
}

/* Nearly every function has a symbol, so this is room enough to spare the lists from growing. */
static void reserve_functions(struct describer *describer)
{
    const struct elf_file *file = &describer->file;
    size_t symbols = 0;

    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_type == SHT_SYMTAB)
            symbols += elf_section_bytes(file, i).size / sizeof(Elf64_Sym);
    table_reserve(&describer->builder.functions, symbols);
    table_reserve(&describer->recorded, symbols);
}

static void read_options(struct describer *describer, size_t section)
{
    struct builder *builder = &describer->builder;
    struct bytes words = elf_section_bytes(&describer->file, section);
    const char *end = (const char *)words.data + words.size;

    for (const char *word = words.data, *next = NULL; (next = after_string(word, end)); word = next)
        table_append(&builder->options,
                     &(uint32_t){strings_add(&builder->strings, word, strlen(word))}, 1);
}

static void read_sections(struct describer *describer)
{
    const struct elf_file *file = &describer->file;
    struct module_info *info = &describer->builder.info;

    find_items(file, ARCTALLY_COUNTERS_SECTION, sizeof(uint64_t), &info->counters,
               &info->counter_count);
    find_items(file, ARCTALLY_BASES_SECTION, sizeof(uint64_t), &info->bases, &info->base_count);
    find_items(file, ARCTALLY_MODULES_SECTION, sizeof(struct arctally_module), &info->descriptors,
               &info->descriptor_count);
    find_items(file, ARCTALLY_WRAPPERS_SECTION, sizeof(struct wrapper), &describer->wrappers,
               &describer->wrapper_count);
    reserve_functions(describer);
    for (size_t i = 0; i < file->section_count; i++)
        if (strcmp(elf_section_name(file, i), ARCTALLY_RECORDS_SECTION) == 0)
            read_records(describer, i);
        else if (strcmp(elf_section_name(file, i), ARCTALLY_OPTIONS_SECTION) == 0)
            read_options(describer, i);
    info->counter_count += info->pad_counter_count;
    table_sort(&describer->recorded);
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_type == SHT_SYMTAB || file->sections[i].sh_type == SHT_DYNSYM)
            read_symbols(describer, i);
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_type == SHT_RELA && (file->sections[i].sh_flags & SHF_ALLOC))
            read_relocations(describer, i);
    table_sort(&describer->builder.imports);
    for (size_t i = 0; i < file->section_count; i++)
        if (has_prefix(elf_section_name(file, i), ".plt") ||
            strcmp(elf_section_name(file, i), ".iplt") == 0)
            read_stubs(describer, i);
    link_sites_to_imports(describer);
    add_stub_instructions(&describer->builder, &file->image);
}

bool describe_module(const struct elf_file *source, const struct module_id *id, struct zone *zone,
                     struct bytes *file, struct failure *failure)
{
    struct zone scratch = {0};
    struct describer describer = {
        .file = *source,
        .ifuncs = KEYED_TABLE(&scratch, struct ifunc, name),
        .slot_calls = LIST(&scratch, struct slot_call),
        .recorded = LIST(&scratch, struct recorded),
    };
    struct builder *builder = &describer.builder;

    if (find_items(source, ARCTALLY_FOREIGN_SECTION, 1, &(uint64_t){0}, &(uint64_t){0}))
        return fail(failure, "some of its objects were built with another release; rebuild them");
    builder_init(builder, &scratch, id);
    builder->imports = KEYED_TABLE(&scratch, struct module_import, name);
    image_span(&describer.file.image, PF_X, &builder->info.text_start, &builder->info.text_end);
    read_sections(&describer);
    *file = builder_finish(builder, zone);
    zone_release(&scratch);

    if (!describer.has_records)
        return fail(failure, "its section " ARCTALLY_RECORDS_SECTION " has been removed");
    return file->data || fail(failure, "%s", error_text(ENOMEM));
}
