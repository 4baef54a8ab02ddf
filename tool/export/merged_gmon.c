/* Every module in one gmon.out: each function gets an invented address, and `gprof -S` reads their
   names from a second file. */
#include "export.h"
#include "tool/util/destination.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* gprof reads its symbols in lines of 1024 bytes. */
enum { FIRST_ADDRESS = 0x1000, FUNCTION_SIZE = 2 * BIN_BYTES, LONGEST_SYMBOL = 990 };

static uint64_t address_of(size_t function)
{
    return FIRST_ADDRESS + function * FUNCTION_SIZE;
}

static void build_view(struct classic_view *view, const struct model *model)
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

bool export_merged_gmon(const struct export_request *request, const char *path,
                        struct failure *failure)
{
    const struct model *model = request->model;
    const char *symbols_path = format_string("%s.syms", path);
    struct destination symbols = destination_open(symbols_path);
    struct classic_view view;

    for (size_t i = 0; i < model->function_count; i++)
        write_symbol(symbols.stream, model, i);
    /* gprof gives the last symbol neither calls nor time. */
    fprintf(symbols.stream, "%016" PRIx64 " T <end>\n", address_of(model->function_count));
    /* The two files match only each other, so neither is replaced until both are written. */
    if (fflush(symbols.stream) != 0 || ferror(symbols.stream))
        return fail(failure, "%s: cannot write: %s", symbols_path, strerror(errno));
    build_view(&view, model);
    if (!write_classic_file(&view, CLASSIC_GMON, path, failure))
        return false;
    destination_close(&symbols);

    const struct tally *tally = &model->profile->tally;
    const struct tally_module *program = main_module(tally);
    print_message("read it with: gprof -S %s %s %s", quoted_for_shell(symbols_path),
                  quoted_for_shell(program ? program->path : "PROGRAM"), quoted_for_shell(path));
    return true;
}
