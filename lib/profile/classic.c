#include "classic.h"

#include "gmon.h"
#include "lib/base/system.h"
#include "mon.h"

#include <limits.h>
#include <string.h>

const char *classic_file_name(enum classic_format format)
{
    return format == CLASSIC_GMON ? "gmon.out" : "mon.out";
}

bool has_classic_files(const struct tally_module *module)
{
    return module && module->description && module->description->info->outside;
}

bool writes_its_own_gmon(const struct tally_module *executable)
{
    const struct description *d = executable->description;

    for (size_t i = 0; i < d->import_count; i++)
        if (strcmp(d->strings + d->imports[i].name, "__monstartup") == 0)
            return true;
    for (size_t i = 0; i < d->function_count; i++)
        if (strcmp(d->strings + d->functions[i].name, "__gmon_start__") == 0)
            return true;
    return false;
}

uint32_t classic_main_module(const struct tally *tally)
{
    uint32_t number = tally_main_executable(tally);
    return number && !writes_its_own_gmon(tally_module(tally, number)) ? number : 0;
}

int classic_write_view(const struct classic_view *view, enum classic_format format, int directory,
                       const char *name)
{
    struct output output;
    output_begin(&output, view->zone, directory, name);
    (format == CLASSIC_GMON ? gmon_write : mon_write)(&output, view);
    return output_finish(&output);
}

int classic_write(const struct call_graph *graph, uint32_t module, enum classic_format format,
                  int directory, const char *name)
{
    struct classic_view view;
    classic_view_of_module(&view, graph, module);
    return classic_write_view(&view, format, directory, name);
}

/* Of several modules with one file name, the one with the lowest ID keeps it. */
static bool needs_id_in_name(const struct tally *tally, const struct tally_module *module)
{
    EACH (const struct tally_module, other, &tally->modules)
        if (has_classic_files(other) && memcmp(&other->id, &module->id, sizeof other->id) < 0 &&
            strcmp(base_name(other->path), base_name(module->path)) == 0)
            return true;
    return false;
}

/* As in libz.so.1.gmon.out. Returns the first error. */
static int write_named_pair(const struct call_graph *graph, uint32_t number, int directory)
{
    const struct tally_module *module = tally_module(graph->tally, number);
    char id[MODULE_ID_TEXT_SIZE] = "";
    char stem[NAME_MAX - 32];
    struct classic_view view;
    int error = 0;

    if (needs_id_in_name(graph->tally, module))
        module_id_text(&module->id, id);
    id[12] = '\0';
    format_text(stem, sizeof stem, "%s", base_name(module->path));
    classic_view_of_module(&view, graph, number);
    for (int format = 0; format < CLASSIC_FORMATS; format++) {
        char name[NAME_MAX + 1];
        format_text(name, sizeof name, "%s%s%s.%s", stem, id[0] ? "-" : "", id,
                    classic_file_name(format));
        int result = classic_write_view(&view, format, directory, name);
        error = error ? error : result;
    }
    return error;
}

static int write_main_pair(const struct call_graph *graph, uint32_t main,
                           const struct classic_plan *plan, struct failure *failure)
{
    size_t size = strlen(plan->folder) + sizeof "/gmon.out";
    char *path = zone_take(&graph->tally->zone, size, 1);
    struct classic_view view;
    int first_error = 0;

    classic_view_of_module(&view, graph, main);
    for (int format = 0; format < CLASSIC_FORMATS; format++) {
        if (path)
            format_text(path, size, "%s%s%s", plan->folder,
                        has_suffix(plan->folder, "/") ? "" : "/", classic_file_name(format));
        int error = plan->skips[format] ? 0
                    : path              ? classic_write_view(&view, format, AT_FDCWD, path)
                                        : -ENOMEM;
        if (error && !first_error)
            fail(failure, "%s: cannot write: %s", path ? path : plan->folder, error_text(error));
        first_error = first_error ? first_error : error;
    }
    return first_error;
}

int classic_write_run(const struct call_graph *graph, const struct classic_plan *plan,
                      struct failure *failure)
{
    const struct tally *tally = graph->tally;
    uint32_t main = classic_main_module(tally);
    int first_error = main && plan->folder ? write_main_pair(graph, main, plan, failure) : 0;

    for (uint32_t number = 1; tally->directory >= 0 && number <= tally->modules.count; number++) {
        const struct tally_module *module = tally_module(tally, number);
        if (number == main || !has_classic_files(module) ||
            (plan->gets_pair && !plan->gets_pair(module)))
            continue;
        int error = write_named_pair(graph, number, tally->directory);
        if (error && !first_error)
            fail(failure, "cannot write the gmon.out and mon.out of %s: %s", module->path,
                 error_text(error));
        first_error = first_error ? first_error : error;
    }
    return first_error;
}
