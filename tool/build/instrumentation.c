#include "instrumentation.h"

#include "lib/base/text.h"
#include "tool/util/capture.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/state_files.h"
#include "tool/util/words.h"

#include <inttypes.h>
#include <string.h>

char *specs_text(const struct instrumentation *instrumentation, const char *target,
                 struct failure *failure)
{
    const char *installed = installed_specs_path(target, instrumentation->is_dormant);
    const char *base = file_text(installed);

    if (!base) {
        fail(failure, "%s: %s", installed, strerror(errno));
        return NULL;
    }
    struct text_stream text;
    FILE *out = text_begin(&text);
    /* GCC refuses one plugin under two paths, and the specs file may reach it through a link. */
    fprintf(out, "%s\n# filters %016" PRIx64 "\n*cc1:\n+ %%<fplugin=%s/arctally.so", base,
            instrumentation->filter_hash, library_directory());
    EACH (const char *, argument, &instrumentation->arguments)
        fprintf(out, " -fplugin-arg-arctally-%s", escaped(*argument, " \t%|\\"));
    fputs(" \n", out);
    return text_end(&text);
}

char *specs_path(const struct instrumentation *instrumentation, const char *target,
                 struct failure *failure)
{
    if (instrumentation->arguments.count == 0)
        return installed_specs_path(target, instrumentation->is_dormant);

    /* The plugin's arguments go into a specs file, since libtool would drop them from a link's
     * command line. */
    const char *text = specs_text(instrumentation, target, failure);
    if (!text || !check_state_directory(failure))
        return NULL;
    char *path = format_string("%s.specs", state_path("flags", text));
    return write_state_file(path, text, 0644, failure) ? path : NULL;
}
