#include "instrumentation.h"

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "tool/util/capture.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/state_files.h"
#include "tool/util/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char dormant_help[] = "Make programs that profile only under 'arctally record' or with "
                            "ARCTALLY_DIR, and that run where arctally is not installed";
const char plugin_argument_help[] =
    "Give the plugin an argument, such as filter=FILE; may be repeated";

/* Makes the filter's path absolute, since a build runs the compiler in other directories. */
static char *with_absolute_filter(struct instrumentation *instrumentation, const char *path)
{
    const char *absolute = realpath(path, NULL);
    const char *text = absolute ? file_text(absolute) : NULL;

    if (!text)
        die("%s: %s", path, strerror(errno));
    instrumentation->filter_hash = hash_word(instrumentation->filter_hash, hash_string(text));
    return format_string("filter=%s", absolute);
}

void add_plugin_argument(const struct setting *setting)
{
    struct instrumentation *instrumentation = setting->member;
    const struct argp_state *state = setting->state;
    char *argument = setting->value;
    size_t key_length = strspn(argument, "abcdefghijklmnopqrstuvwxyz0123456789-");

    if (!islower((unsigned char)argument[0]) ||
        (argument[key_length] && argument[key_length] != '='))
        argp_error(state, "--plugin-arg takes KEY or KEY=VALUE, as in filter=FILE");
    if (strcmp(argument, "dormant") == 0) {
        instrumentation->is_dormant = true;
        return;
    }
    if (has_prefix(argument, "filter=") && argument[key_length + 1])
        argument = with_absolute_filter(instrumentation, argument + key_length + 1);
    if (strpbrk(argument, "\n\r#"))
        argp_error(state, "--plugin-arg: GCC's specs files can't carry a line end or a '#'");
    if (!instrumentation->arguments)
        instrumentation->arguments = allocate((size_t)state->argc, sizeof(char *));
    instrumentation->arguments[instrumentation->argument_count++] = argument;
}

char *specs_text(const struct instrumentation *instrumentation, const char *target)
{
    const char *installed = installed_specs_path(target, instrumentation->is_dormant);
    const char *base = file_text(installed);

    if (!base)
        die("%s: %s", installed, strerror(errno));
    struct text_stream text;
    FILE *out = text_begin(&text);
    /* GCC refuses one plugin under two paths, and the specs file may reach it through a link. */
    fprintf(out, "%s\n# filters %016" PRIx64 "\n*cc1:\n+ %%<fplugin=%s/arctally.so", base,
            instrumentation->filter_hash, library_directory());
    for (size_t i = 0; i < instrumentation->argument_count; i++)
        fprintf(out, " -fplugin-arg-arctally-%s",
                escaped(instrumentation->arguments[i], " \t%|\\"));
    fputs(" \n", out);
    return text_end(&text);
}

char *specs_path(const struct instrumentation *instrumentation, const char *target)
{
    if (instrumentation->argument_count == 0)
        return installed_specs_path(target, instrumentation->is_dormant);

    /* The plugin's arguments go into a specs file, since libtool would drop them from a link's
     * command line. */
    const char *text = specs_text(instrumentation, target);
    char *path = format_string("%s.specs", state_path("flags", text));
    write_state_file(path, text, 0644);
    return path;
}
