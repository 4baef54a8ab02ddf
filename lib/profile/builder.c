#include "builder.h"

#include "lib/base/hash.h"
#include "lib/base/system.h"
#include "lib/layout/abi.h"
#include "lib/layout/names.h"

#include <string.h>

struct candidate {
    struct module_function function;
    const char *name;
    size_t name_length;
    uint64_t scope;
    uint64_t rank; /* the lowest wins its address */
};

struct clone_group {
    uint64_t name_hash, scope;
    uint32_t best; /* its index + 1 */
    uint32_t name;
};

void builder_init(struct builder *builder, struct zone *zone, const struct module_id *id)
{
    *builder = (struct builder){
        .zone = zone,
        .info.id = *id,
        .functions = LIST(zone, struct candidate),
        .sites = LIST(zone, struct module_site),
        .imports = LIST(zone, struct module_import),
        .stubs = LIST(zone, struct module_stub),
        .pads = LIST(zone, struct module_pad),
        .flows = LIST(zone, struct arctally_flow),
        .stretches = LIST(zone, struct arctally_stretch_record),
        .options = LIST(zone, uint32_t),
        .strings = LIST(zone, char),
    };
    strings_add(&builder->strings, "", 0);
}

void builder_add_function(struct builder *builder, struct module_function function,
                          const char *name, const char *file, uint64_t scope)
{
    if (builder->zone->exhausted)
        return;
    if (strcmp(file, table_at(&builder->strings, builder->last_file)) != 0)
        builder->last_file = strings_add(&builder->strings, file, strlen(file));
    function.file = builder->last_file;

    struct candidate candidate = {function, name, strlen(name), scope, 0};
    if (function.flags & FUNCTION_PLAIN)
        candidate.rank = UINT64_MAX;
    table_append(&builder->functions, &candidate, 1);
}

/* The name that a programmer would use: printf rather than _IO_printf, free rather than cfree. */
static uint64_t symbol_rank(const char *name, size_t length, bool is_local, bool is_sized)
{
    uint64_t underscores = 0;
    while (name[underscores] == '_')
        underscores++;
    return 1 + ((uint64_t)!is_sized << 49) + ((uint64_t)is_local << 48) + (underscores << 32) +
           length;
}

void builder_add_symbol(struct builder *builder, const Elf64_Sym *symbol, const char *name,
                        uint64_t *unit)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;

    *unit += type == STT_FILE;
    if (type != STT_FUNC || symbol->st_shndx == SHN_UNDEF || !name[0] ||
        symbol->st_value != place_address(symbol->st_value) || symbol->st_size > UINT32_MAX)
        return;

    const char *version = strchr(name, '@');
    size_t whole = version ? (size_t)(version - name) : strlen(name);
    size_t length = min_of(whole, arctally_source_name_length(name));
    struct candidate candidate = {
        .function = {.address = symbol->st_value,
                     .size = (uint32_t)symbol->st_size,
                     .flags = FUNCTION_PLAIN | (length < whole ? ARCTALLY_CLONE : 0),
                     .counter = NO_INDEX},
        .name = name,
        .name_length = length,
        .scope = is_local ? *unit + 1 : 0,
        .rank = symbol_rank(name, length, is_local, symbol->st_size > 0),
    };
    if (is_local)
        candidate.function.flags |= FUNCTION_LOCAL;
    if (is_local && (strchr(name, '.') || strchr(name, '$')))
        candidate.function.flags |= FUNCTION_GPROF_BLIND;
    table_append(&builder->functions, &candidate, 1);
}

/* Leaves one candidate per address, and no symbol inside an instrumented function. */
static void choose_candidates(struct table *candidates)
{
    struct candidate *last = NULL;
    uint32_t kept = 0;

    table_sort(candidates);
    EACH (struct candidate, candidate, candidates) {
        uint64_t distance =
            last ? candidate->function.address - last->function.address : UINT64_MAX;
        if (last && distance == 0) {
            uint32_t size = last->function.size;
            uint32_t flags = last->function.flags | candidate->function.flags;
            if (candidate->rank < last->rank)
                *last = *candidate;
            if (last->rank != 0)
                last->function.flags |= flags & ARCTALLY_EXCLUDED;
            if (!last->function.size)
                last->function.size = (uint32_t)max_of(size, candidate->function.size);
        } else if (!last || last->rank != 0 || candidate->rank == 0 ||
                   distance >= last->function.size) {
            last = table_at(candidates, kept++);
            *last = *candidate;
        }
    }
    candidates->count = kept;
}

/* The lowest stands for its source function: gprof should show the name that the user knows. */
static unsigned unfitness(uint32_t flags)
{
    return (flags & (FUNCTION_COLD | FUNCTION_GPROF_BLIND) ? 16 : 0) +
           (flags & ARCTALLY_THUNK ? 8 : 0) + (flags & ARCTALLY_MISNAMED ? 4 : 0) +
           (flags & ARCTALLY_CLONE ? 2 : 0) + (flags & FUNCTION_PLAIN ? 1 : 0);
}

static struct clone_group key_of(const struct candidate *candidate, uint64_t scope)
{
    return (struct clone_group){.name_hash = hash_bytes(0, candidate->name, candidate->name_length),
                                .scope = scope};
}

/* A plain clone is local even if its original is public, and its symbol doesn't say which. */
static void adopt_plain_clones(struct builder *builder)
{
    struct table originals = KEYED_TABLE(builder->zone, struct clone_group, best);

    EACH (struct candidate, candidate, &builder->functions) {
        struct clone_group key = key_of(candidate, candidate->scope);
        if (candidate->rank != 0 && !(candidate->function.flags & ARCTALLY_CLONE))
            table_intern(&originals, &key);
    }
    EACH (struct candidate, candidate, &builder->functions) {
        if (candidate->rank == 0 || !(candidate->function.flags & ARCTALLY_CLONE))
            continue;
        struct clone_group local = key_of(candidate, candidate->scope);
        struct clone_group public = key_of(candidate, 0);
        if (!table_find(&originals, &local) && table_find(&originals, &public))
            candidate->scope = 0;
    }
}

static void join_clones(struct builder *builder)
{
    struct table *candidates = &builder->functions;
    struct table sources = KEYED_TABLE(builder->zone, struct clone_group, best);

    EACH (struct candidate, candidate, candidates) {
        /* Functions with no name are not copies of each other. */
        struct clone_group key = key_of(
            candidate, candidate->name_length ? candidate->scope : candidate->function.address);
        struct clone_group *source = table_intern(&sources, &key);
        if (!source)
            return;
        const struct candidate *best = source->best ? table_at(candidates, source->best - 1) : NULL;
        if (!best)
            source->name = strings_add(&builder->strings, candidate->name, candidate->name_length);
        if (!best || unfitness(candidate->function.flags) < unfitness(best->function.flags))
            source->best = table_index(candidates, candidate) + 1;
        candidate->function.name = source->name;
        candidate->function.source = table_index(&sources, source);
    }
    EACH (struct candidate, candidate, candidates) {
        const struct clone_group *source = table_at(&sources, candidate->function.source);
        candidate->function.source = source->best - 1;
    }
}

struct bytes builder_finish(struct builder *builder, struct zone *zone)
{
    struct table functions = LIST(builder->zone, struct module_function);

    choose_candidates(&builder->functions);
    adopt_plain_clones(builder);
    join_clones(builder);
    table_reserve(&functions, builder->functions.count);
    EACH (struct candidate, candidate, &builder->functions)
        table_append(&functions, &candidate->function, 1);
    zone_drop(builder->zone, builder->functions.records,
              builder->functions.capacity * sizeof(struct candidate));
    table_sort(&builder->sites);
    table_sort(&builder->stubs);
    table_sort(&builder->pads);
    if (builder->zone->exhausted)
        return (struct bytes){0};

    const struct table_view views[] = {
        {TABLE_MODULE_INFO, sizeof builder->info, &builder->info, 1},
        VIEW_OF(TABLE_FUNCTIONS, &functions),
        VIEW_OF(TABLE_SITES, &builder->sites),
        VIEW_OF(TABLE_IMPORTS, &builder->imports),
        VIEW_OF(TABLE_STUBS, &builder->stubs),
        VIEW_OF(TABLE_PADS, &builder->pads),
        VIEW_OF(TABLE_FLOWS, &builder->flows),
        VIEW_OF(TABLE_STRETCHES, &builder->stretches),
        VIEW_OF(TABLE_OPTIONS, &builder->options),
        VIEW_OF(TABLE_STRINGS, &builder->strings),
    };
    return tables_assemble(zone, FILE_MODULE, views, COUNT_OF(views));
}
