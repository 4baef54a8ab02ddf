#include "dwarf_units.h"
#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/layout/names.h"
#include "tool/util/memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* Damaged data may lead in a circle. */
enum { MOST_REFERENCES = 16, MOST_SCOPES = 64 };

struct known_function {
    const void *entry;
    const struct dwarf_function *function;
};

static bool follow(struct dwarf_cache *cache, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;

    if (!dwarf_hasattr(entry, name))
        return false;
    if (!dwarf_formref_die(dwarf_attr(entry, name, &attribute), &target) ||
        dwarf_tag(&target) == DW_TAG_invalid) {
        cache->has_met_damage = true;
        return false;
    }
    *entry = target;
    return true;
}

/* All copies of a function lead to one entry in a unit, which stands within its scope. So do the
   variants of a constructor or destructor, whose common entry has the linkage name C4 or D4. */
static Dwarf_Die first_declaration(struct dwarf_cache *cache, Dwarf_Die entry)
{
    for (int i = 0; i < MOST_REFERENCES; i++)
        if (!follow(cache, &entry, DW_AT_abstract_origin) &&
            !follow(cache, &entry, DW_AT_specification) && !follow(cache, &entry, DW_AT_signature))
            break;
    return entry;
}

static bool has_flag(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    bool value = false;
    return dwarf_formflag(dwarf_attr(entry, name, &attribute), &value) == 0 && value;
}

static const char *text_of(struct dwarf_cache *cache, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;

    if (!dwarf_attr_integrate(entry, name, &attribute))
        return NULL;
    const char *text = dwarf_formstring(&attribute);
    cache->has_met_damage |= !text;
    return text;
}

static const char *linkage_name(struct dwarf_cache *cache, Dwarf_Die *entry)
{
    const char *name = text_of(cache, entry, DW_AT_linkage_name);
    return name ? name : text_of(cache, entry, DW_AT_MIPS_linkage_name);
}

static bool is_lambda_body(Dwarf_Die *function)
{
    const char *name = dwarf_diename(function);
    return name && has_prefix(name, "operator()") && has_flag(function, DW_AT_artificial);
}

static bool is_closure(struct dwarf_cache *cache, Dwarf_Die *type)
{
    struct dwarf_walk walk = {.cache = cache};
    Dwarf_Die member;

    for (; dwarf_step(&walk, type, &member); type = NULL) {
        const char *name = dwarf_diename(&member);
        if (name && (has_suffix(name, "<lambda>") || is_lambda_body(&member)))
            return true;
    }
    return false;
}

static const char *own_name(struct dwarf_cache *cache, Dwarf_Die *scope)
{
    const char *name = text_of(cache, scope, DW_AT_name);
    int tag = dwarf_tag(scope);

    if (is_class_tag(tag) && (name ? has_prefix(name, "<lambda") : is_closure(cache, scope)))
        return "{lambda}";
    if (name)
        return name;
    if (tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    return is_class_tag(tag) ? "{unnamed type}" : "{unnamed}";
}

// NOLINTNEXTLINE(misc-no-recursion): MOST_SCOPES bounds it
static void write_qualified_name(struct dwarf_cache *cache, Dwarf_Die *declaration, FILE *out,
                                 unsigned depth)
{
    Dwarf_Die parent;

    if (depth < MOST_SCOPES && dwarf_parent_scope(cache, declaration, &parent)) {
        parent = first_declaration(cache, parent);
        write_qualified_name(cache, &parent, out, depth + 1);
        fputs("::", out);
    } else if (is_lambda_body(declaration)) {
        /* -g1 leaves out all scopes. */
        fputs("{lambda}::", out);
    }
    fputs(own_name(cache, declaration), out);
}

static const char *qualified_name(struct dwarf_cache *cache, Dwarf_Die *declaration)
{
    struct text_stream text;
    FILE *out = text_begin(&text);

    write_qualified_name(cache, declaration, out, 0);
    const char *name = copy_in(cache->zone, text_end(&text));
    free(text.bytes);
    return name;
}

/* A definition repeats only what differs from its declaration, so each part is sought by itself. */
static void take_position(struct dwarf_cache *cache, struct dwarf_function *function,
                          Dwarf_Die *entry)
{
    Dwarf_Attribute found;

    function->file =
        dwarf_attribute_path(cache, dwarf_attr_integrate(entry, DW_AT_decl_file, &found));
    function->line = dwarf_attribute_number(dwarf_attr_integrate(entry, DW_AT_decl_line, &found));
    function->column =
        dwarf_attribute_number(dwarf_attr_integrate(entry, DW_AT_decl_column, &found));
}

static uint64_t key_of_text(const char *text)
{
    return stable_hash(text, strlen(text));
}

/* A unit that dwz made has no name. */
static uint64_t key_of_unit(struct dwarf_cache *cache, Dwarf_Die *entry)
{
    struct dwarf_unit *unit = dwarf_unit_of(cache, entry->cu);
    const char *name = text_of(cache, &unit->top, DW_AT_name);
    const char *directory = text_of(cache, &unit->lines_top, DW_AT_comp_dir);
    const uint64_t parts[] = {name ? key_of_text(name) : dwarf_dieoffset(&unit->top),
                              directory ? key_of_text(directory) : 0};

    return stable_hash(parts, sizeof parts);
}

/* A function with no position can be recognised only within its unit. */
static uint64_t key_of_local(struct dwarf_cache *cache, const struct dwarf_function *function,
                             Dwarf_Die *declaration, const char *symbol)
{
    const uint64_t parts[] = {
        key_of_text(symbol ? symbol : function->name),
        function->line ? key_of_text(function->file) : key_of_unit(cache, declaration),
        function->line, function->column, dwarf_twins_before(cache, declaration)};

    return stable_hash(parts, sizeof parts);
}

static const char *without_clone_suffix(struct zone *zone, const char *symbol)
{
    size_t length = arctally_source_name_length(symbol);
    return symbol[length] ? copy_part_in(zone, symbol, length) : symbol;
}

static const struct dwarf_function *describe(struct dwarf_cache *cache, Dwarf_Die *entry)
{
    struct dwarf_function *function = allocate_in(cache->zone, 1, sizeof *function);
    Dwarf_Die declaration = first_declaration(cache, *entry);
    const char *common_symbol = linkage_name(cache, &declaration);
    const char *symbol = common_symbol ? common_symbol : linkage_name(cache, entry);
    const char *name = own_name(cache, &declaration);
    /* An outlined region, such as OpenMP's "f._omp_fn.0", is named after its function's symbol. */
    bool is_outlined = strchr(name, '.') && has_flag(&declaration, DW_AT_artificial) &&
                       !is_lambda_body(&declaration);
    Dwarf_Die parent;

    if (is_outlined && !symbol)
        symbol = name;
    function->symbol = symbol ? without_clone_suffix(cache->zone, symbol) : "";
    function->name = is_outlined || (common_symbol && has_prefix(common_symbol, "_Z"))
                         ? name
                         : qualified_name(cache, &declaration);
    function->is_destructor = name[0] == '~';

    take_position(cache, function, entry);
    /* Lambdas and implicit members have only the position of their class. */
    if (!function->line && dwarf_parent_scope(cache, &declaration, &parent) &&
        is_class_tag(dwarf_tag(&parent)))
        take_position(cache, function, &parent);

    function->key = common_symbol && has_flag(&declaration, DW_AT_external)
                        ? key_of_text(function->symbol)
                        : key_of_local(cache, function, &declaration, common_symbol);
    return function;
}

const struct dwarf_function *dwarf_function_of(struct dwarf_cache *cache, Dwarf_Die *copy)
{
    Dwarf_Die origin = *copy;

    if (!cache->functions.zone)
        cache->functions = KEYED_TABLE(cache->zone, struct known_function, function);
    follow(cache, &origin, DW_AT_abstract_origin);
    struct known_function *known = record_for(&cache->functions, &origin.addr);
    if (!known->function)
        known->function = describe(cache, &origin);
    return known->function;
}
