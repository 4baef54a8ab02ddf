#include "dwarf_units.h"

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/layout/tables.h"
#include "tool/util/memory.h"

#include <dwarf.h>
#include <string.h>

struct known_unit {
    Dwarf_CU *key;
    struct dwarf_unit *unit;
};

struct dwarf_unit *dwarf_unit_of(struct dwarf_cache *cache, Dwarf_CU *key)
{
    if (!cache->units.zone)
        cache->units = KEYED_TABLE(cache->zone, struct known_unit, unit);
    struct known_unit *known = record_for(&cache->units, &key);
    if (known->unit)
        return known->unit;

    struct dwarf_unit *unit = known->unit = allocate_in(cache->zone, 1, sizeof *unit);
    unit->scopes = LIST(cache->zone, struct dwarf_scope);
    unit->real_functions = LIST(cache->zone, Dwarf_Die);
    dwarf_cu_info(key, NULL, NULL, &unit->top, NULL, NULL, NULL, NULL);
    unit->lines_top = unit->top;
    return unit;
}

/* Takes out ".", ".." and repeated slashes, without asking the file system. */
static char *normalised(char *path)
{
    char *start = path + (path[0] == '/');
    char *floor = start; /* no ".." takes back what is before this */
    char *end = start;

    for (const char *part = start; *part;) {
        size_t length = strcspn(part, "/");
        const char *next = part + length + (part[length] == '/');
        bool is_up = length == 2 && part[0] == '.' && part[1] == '.';
        bool is_idle = length == 0 || (length == 1 && part[0] == '.') || (is_up && start > path);

        if (is_up && end > floor) {
            while (end > floor && *--end != '/')
                ;
        } else if (!is_idle) {
            if (end > start)
                *end++ = '/';
            end = (char *)memmove(end, part, length) + length;
            floor = is_up ? end : floor;
        }
        part = next;
    }
    *end = '\0';
    return path;
}

/* libdw has joined some names with the directory already, which shows only if that is relative. */
static const char *whole_path(struct zone *zone, const char *directory, const char *name)
{
    bool is_whole = name[0] == '/' || !directory || !directory[0] ||
                    (has_prefix(name, directory) && name[strlen(directory)] == '/');

    return normalised(is_whole ? copy_in(zone, name) : format_in(zone, "%s/%s", directory, name));
}

const char *dwarf_unit_path(struct dwarf_cache *cache, struct dwarf_unit *unit, uint64_t number)
{
    Dwarf_Attribute attribute;
    Dwarf_Half version = 0;

    if (!unit->paths && dwarf_getsrcfiles(&unit->lines_top, &unit->files, &unit->file_count) == 0)
        unit->paths = allocate_in(cache->zone, unit->file_count, sizeof *unit->paths);
    if (!unit->paths || number >= unit->file_count) {
        cache->has_met_damage = true;
        return "";
    }
    if (!unit->paths[number]) {
        const char *name = dwarf_filesrc(unit->files, number, NULL, NULL);
        const char *directory =
            dwarf_formstring(dwarf_attr(&unit->lines_top, DW_AT_comp_dir, &attribute));
        dwarf_cu_info(unit->top.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
        bool is_none = !name || (number == 0 && version < 5);
        unit->paths[number] = is_none ? "" : whole_path(cache->zone, directory, name);
    }
    return unit->paths[number];
}

uint32_t dwarf_attribute_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word value = 0;
    return dwarf_formudata(attribute, &value) == 0 ? (uint32_t)value : 0;
}

/* The number is one of the unit that holds the attribute, which under LTO is not the code's. */
const char *dwarf_attribute_path(struct dwarf_cache *cache, Dwarf_Attribute *attribute)
{
    return attribute ? dwarf_unit_path(cache, dwarf_unit_of(cache, attribute->cu),
                                       dwarf_attribute_number(attribute))
                     : "";
}

bool dwarf_step(struct dwarf_walk *walk, Dwarf_Die *parent, Dwarf_Die *child)
{
    int result = parent ? dwarf_child(parent, child) : dwarf_siblingof(child, child);

    if (result > 0)
        return false;
    if (result < 0 || (const char *)child->addr <= (const char *)walk->last ||
        dwarf_tag(child) == DW_TAG_invalid) {
        walk->cache->has_met_damage = true;
        return false;
    }
    walk->last = child->addr;
    return true;
}

bool is_class_tag(int tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

struct likeness {
    uint64_t hash;
    uint32_t count;
};

struct scope_reader {
    struct dwarf_walk walk;
    struct dwarf_unit *unit;
    struct table likenesses;
};

/* A scope that the walk is in. */
struct open_scope {
    struct open_scope *outer;
    Dwarf_Die *entry;
    uint32_t index;
    uint64_t hash; /* of its name and those around it; 0 until it is needed */
};

static uint64_t hash_position(uint64_t hash, Dwarf_Die *entry)
{
    static const unsigned names[] = {DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column};
    Dwarf_Attribute attribute;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        hash = hash_word(hash, dwarf_attribute_number(dwarf_attr(entry, names[i], &attribute)));
    return hash;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ENTRY bounds it
static uint64_t hash_scope(struct open_scope *scope)
{
    if (!scope)
        return 0;
    if (!scope->hash) {
        const char *name = dwarf_diename(scope->entry);
        uint64_t outer = hash_scope(scope->outer);
        scope->hash =
            name ? hash_bytes(outer, name, strlen(name)) : hash_position(outer, scope->entry);
    }
    return scope->hash;
}

/* Whether the entry is the first word on a function that only its name and position tell apart. A
   declaration outside a class merely names the target of a call. */
static bool may_have_twins(const struct open_scope *function)
{
    Dwarf_Die *entry = function->entry;

    return !dwarf_hasattr(entry, DW_AT_linkage_name) &&
           !dwarf_hasattr(entry, DW_AT_MIPS_linkage_name) &&
           !dwarf_hasattr(entry, DW_AT_abstract_origin) &&
           !dwarf_hasattr(entry, DW_AT_specification) &&
           (!dwarf_hasattr(entry, DW_AT_declaration) ||
            (function->outer && is_class_tag(dwarf_tag(function->outer->entry))));
}

static uint32_t count_twins(struct scope_reader *reader, struct open_scope *function)
{
    uint64_t hash = hash_position(hash_scope(function), function->entry);
    struct likeness *likeness = record_for(&reader->likenesses, &hash);

    return likeness->count++;
}

static void read_children(struct scope_reader *reader, Dwarf_Die *parent, struct open_scope *outer,
                          unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ENTRY bounds it
static void read_scope(struct scope_reader *reader, Dwarf_Die *entry, struct open_scope *outer,
                       unsigned depth)
{
    struct dwarf_unit *unit = reader->unit;
    struct open_scope open = {.outer = outer, .entry = entry, .index = unit->scopes.count};
    struct dwarf_scope scope = {(uintptr_t)entry->addr, outer ? outer->index : NO_INDEX, 0};
    bool is_function = dwarf_tag(entry) == DW_TAG_subprogram;

    if (is_function && may_have_twins(&open))
        scope.twins = count_twins(reader, &open);
    add_record(&unit->scopes, &scope);
    if (is_function && (dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges)))
        add_record(&unit->real_functions, entry);
    /* A declaration has only parameters, unless it stands in for the scope of a local class. */
    if (!is_function || !dwarf_hasattr(entry, DW_AT_declaration) || !outer ||
        !is_class_tag(dwarf_tag(outer->entry)))
        read_children(reader, entry, &open, depth + 1);
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ENTRY bounds it
static void read_children(struct scope_reader *reader, Dwarf_Die *parent, struct open_scope *outer,
                          unsigned depth)
{
    Dwarf_Die child;

    for (; depth < DEEPEST_ENTRY && dwarf_step(&reader->walk, parent, &child); parent = NULL) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block)
            read_children(reader, &child, outer, depth + 1);
        else if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                 is_class_tag(tag))
            read_scope(reader, &child, outer, depth);
    }
}

void dwarf_unit_read_scopes(struct dwarf_cache *cache, struct dwarf_unit *unit)
{
    struct zone scratch = {0};
    struct scope_reader reader = {.walk = {.cache = cache},
                                  .unit = unit,
                                  .likenesses = KEYED_TABLE(&scratch, struct likeness, count)};

    if (unit->has_scopes)
        return;
    unit->has_scopes = true;
    read_children(&reader, &unit->top, NULL, 0);
    zone_release(&scratch);
}

static const struct dwarf_scope *find_scope(struct dwarf_cache *cache, struct dwarf_unit *unit,
                                            Dwarf_Die *entry)
{
    dwarf_unit_read_scopes(cache, unit);
    return find_exactly(unit->scopes.records, unit->scopes.count, sizeof(struct dwarf_scope),
                        (uintptr_t)entry->addr);
}

bool dwarf_parent_scope(struct dwarf_cache *cache, Dwarf_Die *entry, Dwarf_Die *parent)
{
    struct dwarf_unit *unit = dwarf_unit_of(cache, entry->cu);
    const struct dwarf_scope *scope = find_scope(cache, unit, entry);

    if (!scope || scope->parent == NO_INDEX)
        return false;
    scope = table_at(&unit->scopes, scope->parent);
    return dwarf_die_addr_die(dwarf_cu_getdwarf(entry->cu), (void *)(uintptr_t)scope->entry,
                              parent) != NULL;
}

uint32_t dwarf_twins_before(struct dwarf_cache *cache, Dwarf_Die *function)
{
    const struct dwarf_scope *scope =
        find_scope(cache, dwarf_unit_of(cache, function->cu), function);
    return scope ? scope->twins : 0;
}
