#include "line_table.h"

#include <dwarf.h>

enum { DEEPEST_SCOPE = 128 };

struct inlined_code {
    uint64_t start, end;
    struct source_line call;
};

Dwarf *open_dwarf(const struct binary *binary)
{
    Dwarf_Addr bias = 0;
    return dwfl_module_getdwarf(binary->module, &bias);
}

/* Sets `unit` to the entry that has the line table, and `scopes` to the one that has the functions.
   They are the same, except that -gsplit-dwarf puts the second in another file. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit, Dwarf_Die *scopes)
{
    uint8_t type = 0;

    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, unit, scopes) == 0;)
        if (dwarf_haspc(unit, address) > 0) {
            if (type != DW_UT_skeleton || !scopes->addr)
                *scopes = *unit;
            return true;
        }
    return false;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

/* A function that was split in two and joined again shows as inlined into itself. */
static bool is_inlined_call(Dwarf_Die *die, const struct module_function *range)
{
    return dwarf_tag(die) == DW_TAG_inlined_subroutine &&
           (number_of(die, DW_AT_call_line) != range->line ||
            number_of(die, DW_AT_decl_line) != range->line);
}

/* Returns false if memory runs out. */
static bool add_inlined(struct line_table *table, Dwarf_Die *die,
                        const struct module_function *range)
{
    struct inlined_code code = {.call.line = (uint32_t)number_of(die, DW_AT_call_line)};
    Dwarf_Files *files = NULL;
    Dwarf_Addr base = 0;

    if (dwarf_getsrcfiles(&table->unit, &files, NULL) == 0)
        code.call.file = dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL);
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &code.start, &code.end)) > 0;)
        if (code.start < code.end && code.start >= range->address &&
            code.start - range->address < range->size && !table_append(&table->inlined, &code, 1))
            return false;
    return true;
}

/* Only the outermost calls matter, so the walk does not enter them. */
static bool collect_inlined(struct line_table *table, Dwarf_Die *scopes,
                            const struct module_function *range)
{
    Dwarf_Die path[DEEPEST_SCOPE];

    for (size_t depth = dwarf_child(scopes, &path[0]) == 0; depth > 0;) {
        Dwarf_Die *die = &path[depth - 1];
        if (is_inlined_call(die, range)) {
            if (!add_inlined(table, die, range))
                return false;
        } else if (depth < DEEPEST_SCOPE && dwarf_child(die, &path[depth]) == 0) {
            depth++;
            continue;
        }
        while (depth > 0 && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
            depth--;
    }
    return true;
}

bool line_table_open(struct line_table *table, Dwarf *dwarf, const struct module_function *range,
                     struct zone *zone)
{
    Dwarf_Attribute attribute;
    Dwarf_Die scopes;

    *table = (struct line_table){.inlined = LIST(zone, struct inlined_code)};
    if (!dwarf || !find_unit(dwarf, range->address, &table->unit, &scopes))
        return false;
    table->directory = dwarf_formstring(dwarf_attr(&table->unit, DW_AT_comp_dir, &attribute));
    if (!collect_inlined(table, &scopes, range))
        return false;
    table_sort(&table->inlined);
    return true;
}

struct source_line line_table_find(struct line_table *table, uint64_t address)
{
    const struct inlined_code *code =
        find_at_or_before(table->inlined.records, table->inlined.count, sizeof *code, address);
    if (code && address < code->end)
        return code->call;

    Dwarf_Line *row = dwarf_getsrc_die(&table->unit, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0 || line <= 0)
        return (struct source_line){0};
    return (struct source_line){dwarf_linesrc(row, NULL, NULL), (uint32_t)line};
}
