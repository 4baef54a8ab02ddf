#include "names.h"

#include "arctally-names.h"
#include "cli.h"

#include <inttypes.h>
#include <stdlib.h>

char *cxa_demangle(const char *symbol, char *buffer, size_t *length,
                   int *status) __asm__("__cxa_demangle");

const char *demangled(const char *symbol)
{
    int status = 0;
    char *name = has_prefix(symbol, "_Z") ? cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    if (name)
        return name;
    size_t length = arctally_unnumbered_length(symbol);
    return symbol[length] ? format_string("%.*s", (int)length, symbol) : symbol;
}

const char *module_name(const struct tally *tally, uint64_t place)
{
    const struct tally_module *module = tally_module(tally, place_module(place));
    return module ? base_name(module->path) : "";
}

const char *function_name(const struct tally *tally, const struct source_function *function)
{
    const struct tally_module *module = tally_module(tally, place_module(function->place));

    switch (function->kind) {
    case KIND_CODE:
        if (function->symbol[0])
            return demangled(function->symbol);
        return format_string("%s+0x%" PRIx64, module_name(tally, function->place),
                             place_address(function->place));
    case KIND_MODULE_REST:
        if (module->flags & MODULE_RUNTIME)
            return "<arctally>";
        return format_string("[%s]", module_name(tally, function->place));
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
