/* Opens a binary's DWARF, chooses the units to read, and names the file at fault. */
#include "dwarf_code.h"
#include "source_map.h"
#include "source_map_parts.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A unit with code. Its own ranges are used, since .debug_aranges may lack any of them. */
struct code_unit {
    Dwarf_Die top;
    bool is_skeleton;
    struct table ranges; /* struct code_range */
    const char *fault;   /* why it can't be read, or NULL */
};

struct dwarf_reader {
    struct binary binary; /* a copy, since that may move */
    struct zone zone;
    struct dwarf_cache cache;
    const char *path;  /* of the file with the DWARF */
    const char *fault; /* one that no single unit has, or NULL */
    Dwarf_Addr bias;
    uint64_t lowest_code;
    struct table units; /* struct code_unit */
};

void dwarf_reader_free(struct dwarf_reader *reader)
{
    if (reader)
        zone_release(&reader->zone);
    free(reader);
}

static const char *damage_in(struct dwarf_reader *reader, const char *path)
{
    return format_in(&reader->zone, "%s: its debug data is damaged", path);
}

/* Linkers put discarded code at 0 or 1, which may be within a segment of code, but no section. */
static uint64_t lowest_code_address(Elf *elf)
{
    enum { ABOVE_DISCARDED = 2 };
    uint64_t lowest = UINT64_MAX;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && (header->sh_flags & SHF_EXECINSTR) && (header->sh_flags & SHF_ALLOC))
            lowest = min_of(lowest, header->sh_addr);
    }
    return lowest == UINT64_MAX ? ABOVE_DISCARDED : lowest;
}

/* libdw passes over a unit that is cut short, and over a section that it can't decompress. */
static bool units_fill_their_section(Dwarf *dwarf)
{
    const Elf64_Shdr *header = debug_info_header(dwarf_getelf(dwarf));
    Dwarf_Off end = 0;

    for (Dwarf_Off next = 0;
         dwarf_nextcu(dwarf, end, &next, NULL, NULL, NULL, NULL) == 0 && next > end;)
        end = next;
    return !header || end == header->sh_size;
}

static bool list_units(struct dwarf_reader *reader, Dwarf *dwarf)
{
    const struct dwarf_lookup lookup = {.cache = &reader->cache,
                                        .lowest_code = reader->lowest_code};
    Dwarf_CU *at = NULL;
    Dwarf_Die top;
    uint8_t type = 0;
    int result = 0;

    while ((result = dwarf_get_units(dwarf, at, &at, NULL, &type, &top, NULL)) == 0) {
        struct code_unit unit = {.top = top,
                                 .is_skeleton = type == DW_UT_skeleton,
                                 .ranges = LIST(&reader->zone, struct code_range)};
        if (!top.addr || dwarf_tag(&top) == DW_TAG_invalid)
            reader->cache.has_met_damage = true;
        else if (type == DW_UT_compile || unit.is_skeleton)
            dwarf_live_ranges(&lookup, &unit.top, &unit.ranges);
        if (unit.ranges.count > 0)
            add_record(&reader->units, &unit);
    }
    return result > 0 && !reader->cache.has_met_damage;
}

static void open_reader(struct dwarf_reader *reader)
{
    const struct debug_findings *findings = reader->binary.findings;
    Dwarf *dwarf = dwfl_module_getdwarf(reader->binary.module, &reader->bias);
    bool has_own_dwarf = debug_info_header(reader->binary.elf) != NULL;
    const char *debug_path = NULL;

    dwfl_module_info(reader->binary.module, NULL, NULL, NULL, NULL, NULL, &reader->path,
                     &debug_path);
    if (debug_path && !has_own_dwarf)
        reader->path = debug_path;
    reader->lowest_code = lowest_code_address(reader->binary.elf) - (dwarf ? reader->bias : 0);

    if (findings->lacks_shared_file || (!dwarf && findings->fault.message[0]))
        reader->fault = findings->fault.message;
    else if (dwarf ? !list_units(reader, dwarf) || !units_fill_their_section(dwarf)
                   : has_own_dwarf || findings->has_dwarf)
        reader->fault = damage_in(reader, reader->path);
}

struct dwarf_reader *dwarf_reader_new(const struct binary *binary)
{
    struct dwarf_reader *reader = allocate(1, sizeof *reader);

    reader->binary = *binary;
    reader->cache.zone = &reader->zone;
    reader->units = LIST(&reader->zone, struct code_unit);
    open_reader(reader);
    if (reader->units.count > 0 || reader->fault)
        return reader;
    dwarf_reader_free(reader);
    return NULL;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static const char *path_from(struct zone *zone, const char *directory, const char *name)
{
    return name[0] == '/' || !directory ? name : format_in(zone, "%s/%s", directory, name);
}

/* Sets `top` to the unit in the skeleton's .dwo file, and `path` to that file. Returns a fault, or
   NULL. libdw would wait for ever at a FIFO, so each place that it tries is looked at first. */
static const char *open_split_unit(struct dwarf_reader *reader, struct code_unit *unit,
                                   Dwarf_Die *top, const char **path)
{
    struct zone *zone = &reader->zone;
    const char *name = text_of(&unit->top, DW_AT_dwo_name);
    struct stat status;
    bool exists = false;

    if (!name && !(name = text_of(&unit->top, DW_AT_GNU_dwo_name)))
        return damage_in(reader, reader->path);
    *path = path_from(zone, text_of(&unit->top, DW_AT_comp_dir), name);

    char *real = realpath(reader->path, NULL);
    const char *beside = real ? format_in(zone, "%.*s", (int)(base_name(real) - real), real) : NULL;
    const char *const places[] = {path_from(zone, beside, name), path_from(zone, beside, *path)};
    free(real);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (stat(places[i], &status) == 0) {
            if (!S_ISREG(status.st_mode))
                return format_in(zone, "%s: not a regular file", places[i]);
            note_input(places[i]);
            exists = i + 1 == COUNT_OF(places);
        }
    if (dwarf_cu_info(unit->top.cu, NULL, NULL, NULL, top, NULL, NULL, NULL) == 0 && top->addr)
        return NULL;
    return format_in(zone, "%s: %s", *path,
                     exists ? "damaged, or the debug data of another build"
                            : "this file of split debug data is missing");
}

/* Returns a fault, or NULL. */
static const char *look_in_unit(struct dwarf_reader *reader, struct dwarf_lookup *lookup,
                                struct code_unit *unit)
{
    const char *path = reader->path;
    Dwarf_Die top = unit->top;
    const char *fault = unit->is_skeleton ? open_split_unit(reader, unit, &top, &path) : NULL;

    if (fault)
        return fault;
    struct dwarf_unit *opened = dwarf_unit_of(&reader->cache, top.cu);
    opened->lines_top = unit->top;
    reader->cache.has_met_damage = false;
    dwarf_lookup_in_unit(lookup, opened);
    return reader->cache.has_met_damage ? damage_in(reader, path) : NULL;
}

/* Several units may claim a function of which the linker kept one copy. That is the first one's. */
static const char *look_in_units(struct dwarf_reader *reader, struct dwarf_lookup *lookup)
{
    const char *fault = reader->fault;

    EACH (struct code_unit, unit, &reader->units)
        if (dwarf_lookup_wants(lookup, &unit->ranges)) {
            if (!unit->fault)
                unit->fault = look_in_unit(reader, lookup, unit);
            fault = fault ? fault : unit->fault;
        }
    return fault;
}

bool source_map_resolve(struct source_map *map, struct dwarf_reader *reader,
                        const struct table *addresses, struct failure *failure)
{
    struct zone scratch = {0};
    struct dwarf_lookup lookup = {
        .cache = &reader->cache, .map = map, .wanted = LIST(&scratch, struct wanted_address)};

    EACH (const uint64_t, address, addresses)
        if (!source_map_knows(map, *address)) {
            add_record(&lookup.wanted, &(struct wanted_address){*address - reader->bias, NO_INDEX});
            source_map_add_address(map, *address, NO_INDEX);
        }
    table_sort(&lookup.wanted);
    lookup.lowest_code = reader->lowest_code;

    const char *fault = lookup.wanted.count > 0 ? look_in_units(reader, &lookup) : NULL;
    EACH (const struct wanted_address, wanted, &lookup.wanted)
        source_map_add_address(map, wanted->address + reader->bias, wanted->line);
    zone_release(&scratch);
    return !fault || fail(failure, "%s", fault);
}
