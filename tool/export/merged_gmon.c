/* Every module in one gmon.out: each function gets an invented address, and `gprof -S` reads their
   names from a second file. */
#include "export.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* gprof reads its symbols in lines of 1024 bytes. */
enum { FIRST_ADDRESS = 0x1000, FUNCTION_SIZE = 2 * BIN_BYTES, LONGEST_SYMBOL = 990 };

static uint64_t address_of(size_t function)
{
    return FIRST_ADDRESS + function * FUNCTION_SIZE;
}

void view_of_all_modules(struct classic_view *view, const struct model *model)
{
    classic_view_init(view, model_zone(model), address_of(0), address_of(model->function_count));
    for (size_t i = 0; i < model->function_count; i++)
        if (model->functions[i].figures.of[SELF_TIME].value)
            classic_view_add_time(view, address_of(i), FUNCTION_SIZE, address_of(i),
                                  model->functions[i].figures.of[SELF_TIME].value);
    EACH (const struct arc, arc, &model->arcs) {
        struct classic_arc key = {address_of(arc->callee), address_of(arc->caller), 0};
        if (arc->calls)
            ((struct classic_arc *)record_for(&view->arcs, &key))->count = arc->calls;
    }
    classic_view_sort(view);
}

/* A name ends at a blank, so C++ names stay mangled, for gprof to demangle. */
static void write_symbol(FILE *out, const struct model *model, size_t index)
{
    const char *symbol = model->functions[index].symbol;
    char *name =
        printable_copy(has_prefix(symbol, "_Z") ? symbol : model->functions[index].name, SIZE_MAX);

    for (char *blank = name; (blank = strchr(blank, ' '));)
        *blank = '_';
    fprintf(out, "%016" PRIx64 " T %.*s\n", address_of(index), LONGEST_SYMBOL, name);
    free(name);
}

void write_gmon_symbols(FILE *out, const struct model *model)
{
    for (size_t i = 0; i < model->function_count; i++)
        write_symbol(out, model, i);
    /* gprof gives the last symbol neither calls nor time. */
    fprintf(out, "%016" PRIx64 " T <end>\n", address_of(model->function_count));
}
