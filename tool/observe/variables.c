#include "variables.h"

#include "lib/layout/names.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <string.h>

static void look_up(struct variable *variable, struct zone *zone)
{
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(variable->module->binary.module, variable->address,
                                            &variable->offset, &symbol, NULL, NULL, NULL);

    variable->is_std = has_prefix(variable->module->name, "libstdc++");
    if (!name || variable->offset >= symbol.st_size) {
        variable->name =
            format_in(zone, "%s+0x%" PRIx64, variable->module->name, variable->address);
        variable->offset = 0;
        return;
    }
    int length = (int)min_of(arctally_unnumbered_length(name), strcspn(name, "@"));
    variable->name = demangled(zone, format_in(zone, "%.*s", length, name));
    variable->size = symbol.st_size;
    variable->is_std |= is_std_symbol(name);
}

/* A look-up goes through all of a module's symbols, so its result is kept. */
const struct variable *variable_at(const struct code_map *map, uint64_t address)
{
    LASTING_TABLE(known, struct variable, name);
    const struct code_range *range =
        find_at_or_before(map->ranges, map->count, sizeof *range, address);

    if (!range || !image_segment(&range->module->binary.image, address - range->bias, PF_W))
        return NULL;
    struct variable *variable = record_for(
        &known, &(struct variable){.module = range->module, .address = address - range->bias});
    if (!variable->name)
        look_up(variable, known.zone);
    return variable;
}
