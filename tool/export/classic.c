/* One module's gmon.out or mon.out, as the runtime writes them. */
#include "export.h"
#include "tool/util/destination.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With no name: the main executable, or else the only instrumented module. */
static uint32_t choose_module(const struct profile *profile, const char *name)
{
    const struct tally *tally = &profile->tally;
    uint32_t chosen = name ? 0 : tally_main_executable(tally);
    const char *choices = "";
    size_t matches = 0;

    if (chosen)
        return chosen;
    for (uint32_t number = 1; number <= tally->modules.count; number++) {
        const struct tally_module *module = tally_module(tally, number);
        char id[MODULE_ID_TEXT_SIZE];
        if (!has_classic_files(module))
            continue;
        module_id_text(&module->id, id);
        choices = format_string("%s%s%s (%s)", choices, choices[0] ? ", " : "",
                                base_name(module->path), id);
        if (!name || strcmp(name, base_name(module->path)) == 0 ||
            strcmp(name, module->path) == 0 || strcmp(name, id) == 0) {
            chosen = number;
            matches++;
        }
    }
    if (!choices[0])
        die("%s: it holds no instrumented module", profile->path);
    if (matches != 1)
        die("%s: give --module the name or build ID of one of: %s", profile->path, choices);
    return chosen;
}

/* The writers seek, so a stream gets a copy of a file. That file has no name by then. */
static void copy_to_standard_output(const struct classic_view *view, enum classic_format format)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && parent[0] ? parent : P_tmpdir;
    char *folder = format_string("%s/arctally-XXXXXX", parent);
    if (!mkdtemp(folder))
        die("%s: cannot write: %s", parent, strerror(errno));

    const char *path = format_string("%s/%s", folder, classic_file_name(format));
    int error = classic_write_view(view, format, AT_FDCWD, path);
    FILE *file = error ? NULL : fopen(path, "re");
    error = error ? error : errno;
    unlink(path);
    rmdir(folder);
    if (!file)
        die("%s: cannot write: %s", parent, error_text(error));

    struct destination destination = destination_open(NULL);
    char buffer[BUFSIZ];
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file)) > 0;)
        fwrite(buffer, 1, size, destination.stream);
    if (ferror(file))
        die("%s: cannot read: %s", path, strerror(errno));
    fclose(file);
    destination_close(&destination);
}

void write_classic_file(const struct classic_view *view, enum classic_format format,
                        const char *path)
{
    refuse_output_over_input(path);
    int error = classic_write_view(view, format, AT_FDCWD, path);
    if (error)
        die("%s: cannot write: %s", path,
            error == -EEXIST ? "it is not a regular file" : error_text(error));
}

void export_classic(const struct profile *profile, const char *module, enum classic_format format,
                    const char *path)
{
    struct classic_view view;

    classic_view_of_module(&view, &profile->graph, choose_module(profile, module));
    if (path)
        write_classic_file(&view, format, path);
    else
        copy_to_standard_output(&view, format);
}
