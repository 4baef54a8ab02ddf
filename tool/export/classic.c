/* One module's gmon.out or mon.out, as the runtime writes them. */
#include "export.h"
#include "tool/util/memory.h"
#include "tool/util/temporary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With no name: the main executable, or else the only instrumented module. 0 on a failure. */
static uint32_t choose_module(const struct profile *profile, const char *name,
                              struct failure *failure)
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
        fail(failure, "%s: it holds no instrumented module", profile->path);
    else if (matches != 1)
        fail(failure, "%s: give --module the name or build ID of one of: %s", profile->path,
             choices);
    return matches == 1 ? chosen : 0;
}

/* The writers seek, so a stream gets a copy of a file. That file has no name by then. */
bool write_classic_stream(const struct classic_view *view, enum classic_format format, FILE *out,
                          struct failure *failure)
{
    char *folder = make_temporary_folder("classic", failure);
    if (!folder)
        return false;

    const char *path = format_string("%s/%s", folder, classic_file_name(format));
    int result = classic_write_view(view, format, AT_FDCWD, path);
    FILE *file = result ? NULL : fopen(path, "re");
    result = result ? result : errno;
    unlink(path);
    rmdir(folder);
    if (!file)
        return fail(failure, "%s: cannot write: %s", path, error_text(result));

    char buffer[BUFSIZ];
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file)) > 0;)
        fwrite(buffer, 1, size, out);
    bool ok = !ferror(file) || fail(failure, "%s: cannot read: %s", path, strerror(errno));
    fclose(file);
    return ok;
}

bool write_classic_file(const struct classic_view *view, enum classic_format format,
                        const char *path, struct failure *failure)
{
    int result = classic_write_view(view, format, AT_FDCWD, path);
    return !result || fail(failure, "%s: cannot write: %s", path,
                           result == -EEXIST ? "it is not a regular file" : error_text(result));
}

bool view_of_module(struct classic_view *view, const struct profile *profile, const char *module,
                    struct failure *failure)
{
    uint32_t number = choose_module(profile, module, failure);

    if (number)
        classic_view_of_module(view, &profile->graph, number);
    return number != 0;
}
