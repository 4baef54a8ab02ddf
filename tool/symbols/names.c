#include "names.h"

#include "demangler.h"
#include "lib/layout/names.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *demangled(struct zone *zone, const char *symbol)
{
    char *name = has_prefix(symbol, "_Z") ? demangle_within_limits(symbol) : NULL;
    size_t length = name ? strlen(name) : arctally_unnumbered_length(symbol);

    if (!name && !symbol[length])
        return symbol;
    const char *copy = copy_part_in(zone, name ? name : symbol, length);
    free(name);
    return copy;
}

const char *module_name(const struct tally *tally, uint64_t place)
{
    const struct tally_module *module = tally_module(tally, place_module(place));
    return module ? base_name(module->path) : "";
}

const char *function_name(struct tally *tally, const struct source_function *function)
{
    const struct tally_module *module = tally_module(tally, place_module(function->place));

    switch (function->kind) {
    case KIND_CODE:
        if (function->symbol[0])
            return demangled(&tally->zone, function->symbol);
        return format_in(&tally->zone, "%s+0x%" PRIx64, module_name(tally, function->place),
                         place_address(function->place));
    case KIND_MODULE_REST:
        if (module->flags & MODULE_RUNTIME)
            return "<arctally>";
        return format_in(&tally->zone, "[%s]", module_name(tally, function->place));
    case KIND_RUNTIME:
        return "<arctally>";
    case KIND_OUTSIDE:
        return "<outside>";
    case KIND_CUT_OFF:
        return "<cut-off>";
    case KIND_UNSAMPLED:
        return "<unsampled>";
    default:
        return "<unknown>";
    }
}

/* A mangled name starts with its own scope; a demangled one may start with a return type. */
bool is_std_symbol(const char *symbol)
{
    if (!has_prefix(symbol, "_Z"))
        return false;
    symbol += 2;
    if (has_prefix(symbol, "Th") || has_prefix(symbol, "Tv")) /* a thunk, and its offsets */
        symbol += 2 + strspn(symbol + 2, "n0123456789_");
    symbol += strspn(symbol, "Z");
    if (symbol[0] == 'N') /* a nested name, and its qualifiers */
        symbol += 1 + strspn(symbol + 1, "rVKRO");
    return has_prefix(symbol, "9__gnu_cxx") ||
           (symbol[0] == 'S' && symbol[1] && strchr("tabsiod", symbol[1]));
}

bool is_std_header(const char *path)
{
    return strstr(path, "/include/c++/") || strstr(path, "/lib/gcc/") ||
           (strstr(path, "/usr/include/") && strstr(path, "/bits/"));
}
