#include "coverage_code.h"

#include "lib/describe/describe.h"
#include "tool/input/source_lines.h"
#include "tool/symbols/names.h"
#include "tool/util/capture.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/temporary.h"
#include "tool/util/word_list.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool describe_into(struct profile *profile, struct tally_module *module,
                          const struct elf_file *file, struct failure *failure)
{
    struct zone *zone = profile_zone(profile);
    struct description *description = allocate_in(zone, 1, sizeof *description);
    struct bytes bytes;

    if (!describe_module(file, &module->id, zone, &bytes, failure) ||
        !description_parse(zone, description, bytes, failure))
        return false;
    module->description = description;
    return true;
}

/* Its debug data is read at once, so `linked` may be removed afterwards. `path` is for messages. */
static bool add_linked(struct profile *profile, const char *linked, const char *path,
                       struct failure *failure)
{
    struct tally *tally = &profile->tally;
    struct elf_file file;
    struct failure ignored;

    int error = elf_open(&file, linked);
    if (error)
        return fail(failure, "%s: cannot read: %s", path, error_text(error));
    struct module_id id = image_identity(&file.image, HASH_OF_READ_ONLY);
    uint32_t number = tally_add_module(tally, &id, "", MODULE_INSTRUMENTED);
    struct tally_module *module = tally_module(tally, number);
    bool has_blocks = module &&
                      (module->description || describe_into(profile, module, &file, &ignored)) &&
                      module->description->stretch_count;
    elf_close(&file);
    if (!has_blocks)
        return fail(failure,
                    "%s: it has no line counters; build it with -O0 -g "
                    "-fplugin-arg-arctally-mode=blocks, and an archive without -flto",
                    path);
    if (!module->path[0])
        module->path = linked;
    if (!profile_find_module_sources(profile, number))
        return fail(failure, "%s: it has no lines; build it with -g", path);
    module->path = path;
    return true;
}

/* The plugin's records and the debug data have addresses only after a link. The result is never
   run, so whatever it lacks may stay undefined, but for the hidden symbol that C++ takes from the
   start files. */
static bool add_unlinked(struct profile *profile, const char *path, struct failure *failure)
{
    const char *linker = getenv("LD");
    const char *folder = make_temporary_folder("coverage", failure);

    if (!folder)
        return false;
    linker = linker && linker[0] ? linker : "ld";
    const char *linked = format_string("%s/linked", folder);
    bool ok =
        command_output(WORDS(linker, "-o", linked, "--build-id", "--entry=0", "--noinhibit-exec",
                             "--unresolved-symbols=ignore-all", "--allow-multiple-definition",
                             "--defsym=__dso_handle=0", "--whole-archive",
                             format_string(path[0] == '/' ? "%s" : "./%s", path)))
            ? add_linked(profile, linked, path, failure)
            : fail(failure, "%s: it is no binary, nor an archive or object that '%s' can link",
                   path, linker);
    unlink(linked);
    rmdir(folder);
    return ok;
}

bool add_unrun_code(struct profile *profile, const char *path, struct failure *failure)
{
    struct elf_file file;

    if (access(path, R_OK) != 0)
        return fail(failure, "%s: cannot read: %s", path, strerror(errno));
    note_input(path);
    if (elf_open(&file, path))
        return add_unlinked(profile, path, failure);
    bool is_linked = file.image.header_count > 0;
    elf_close(&file);
    return is_linked ? add_linked(profile, path, path, failure)
                     : add_unlinked(profile, path, failure);
}

bool check_lines_are_true(struct profile *profile, struct failure *failure)
{
    EACH (const struct tally_module, module, &profile->tally.modules)
        for (size_t i = 0; module->description && i < module->description->function_count; i++) {
            const struct module_function *range = &module->description->functions[i];
            const char *strings = module->description->strings;
            if ((range->flags & ARCTALLY_HAS_BLOCKS) && !(range->flags & ARCTALLY_IS_UNOPTIMIZED))
                return fail(failure,
                            "%s: coverage needs a build with -O0, since optimized code has counts "
                            "for lines that never ran; rebuild %s (%s), or exclude it",
                            base_name(module->path), strings + range->file,
                            demangled(profile_zone(profile), strings + range->name));
        }
    return true;
}
