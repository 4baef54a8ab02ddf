/* Callgrind's format, with time, calls and instructions by line. An inlined function is called
 * where it stands.
 */
#include "arctally-version.h"
#include "callgrind_costs.h"
#include "display_names.h"
#include "export.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"

#include <inttypes.h>

struct writer {
    FILE *out;
    const struct model *model;
    char **titles;
    bool *is_named;
    uint64_t last_file_id;
};

/* `prefix` is "c" for a callee. Each function has its own ids, defined at its first mention. */
static void write_position(const struct writer *writer, const char *prefix, uint32_t index)
{
    const struct function *function = &writer->model->functions[index];
    const char *keys[] = {"ob", prefix[0] ? "fi" : "fl", "fn"};
    const char *names[] = {function->module, function->path, writer->titles[index]};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        fprintf(writer->out, "%s%s=(%" PRIu32 ")", prefix, keys[i], index + 1);
        if (!writer->is_named[index]) {
            fputc(' ', writer->out);
            write_printable(writer->out, names[i][0] ? names[i] : "???");
        }
        fputc('\n', writer->out);
    }
    writer->is_named[index] = true;
}

/* Zeros at the end may be left out, after the first event. */
static void write_events(const struct writer *writer, const struct events *events, bool is_trimmed)
{
    enum figure last = FIGURES - 1;

    while (is_trimmed && last > SELF_TIME && !events->of[last])
        last--;
    for (enum figure figure = 0; figure <= last; figure++)
        if (is_event(writer->model, figure))
            fprintf(writer->out, " %" PRIu64, events->of[figure]);
    fputc('\n', writer->out);
}

static void write_line(struct writer *writer, const struct line_cost *line,
                       const struct line_cost *previous)
{
    bool is_first = !previous || previous->function != line->function;

    if (is_first) {
        fputc('\n', writer->out);
        write_position(writer, "", line->function);
    }
    if (line->path_hash != (is_first ? 0 : previous->path_hash)) {
        fprintf(writer->out, "fi=(%" PRIu64 ") ", ++writer->last_file_id);
        write_printable(writer->out, line->path[0] ? line->path : "???");
        fputc('\n', writer->out);
    }
    if (line->callee != NO_INDEX) {
        write_position(writer, "c", line->callee);
        fprintf(writer->out, "calls=%" PRIu64 " %" PRIu32 "\n", line->calls,
                writer->model->functions[line->callee].line);
    }
    write_count(writer->out, line->line);
    write_events(writer, &line->events, true);
}

void export_callgrind(FILE *out, const struct export_request *request)
{
    const struct model *model = request->model;
    struct writer writer = {out, model, distinct_names(model, AS_TITLE),
                            allocate_in(model_zone(model), model->function_count, sizeof(bool)),
                            model->function_count};
    struct table lines = callgrind_costs(model);
    const struct line_cost *previous = NULL;
    struct events summary;

    fputs("# callgrind format\nversion: 1\ncreator: arctally " ARCTALLY_VERSION "\ncmd: ", out);
    write_printable(out, request->title);
    fputs("\npositions: line\nevent: ns : CPU time (ns)\nevents:", out);
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        summary.of[figure] = model->whole.of[figure].value;
        if (is_event(model, figure))
            fprintf(out, " %s",
                    figure == SELF_TIME      ? "ns"
                    : figure == INSTRUCTIONS ? "Ir"
                                             : figure_kinds[figure].metric);
    }
    fputs("\nsummary:", out);
    write_events(&writer, &summary, false);
    EACH (const struct line_cost, line, &lines)
        if (line->callee == NO_INDEX || line->calls) {
            write_line(&writer, line, previous);
            previous = line;
        }
}
