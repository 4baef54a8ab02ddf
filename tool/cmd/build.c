#include "lib/layout/build.h"
#include "commands.h"
#include "flags.h"
#include "lib/base/text.h"
#include "shared/child.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "tool/build/build_environment.h"
#include "tool/package/files.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/temporary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CCACHE_LOG "ccache.log"

struct options {
    char **command;
    struct instrumentation instrumentation;
};

static const struct option_rule rules[] = {
    {"dormant", 0, NULL, dormant_help, SETS(instrumentation.is_dormant)},
    {"plugin-arg", 0, "KEY[=VALUE]", plugin_argument_help,
     SETS_BY(add_plugin_argument, instrumentation)},
    {0},
};

static const struct syntax syntax = {
    .operand = {SETS(command)},
    .missing_operand = "name the command that builds, as in: arctally build -- make",
    .rules = rules,
    .usage = "[--] COMMAND [ARGUMENT...]",
    .doc = "Run a build so that GCC instruments all that it compiles, with no change to the "
           "project or its flags. Programs that the build runs leave no profile. arctally ends "
           "with the command's status.\v"
           "Examples:\n"
           "  make clean && arctally build -- make -j8\n"
           "  arctally build -- cmake --build build --clean-first\n"
           "  arctally build --dormant -- ninja -C build",
};

static char *notes;

static void remove_notes(void)
{
    remove_tree(notes);
}

/* When ccache has an object, no compiler runs to leave a note. */
struct cache_log {
    const char *path;
    size_t old_length;
};

static struct cache_log start_cache_log(void)
{
    const char *path = getenv("CCACHE_STATSLOG");

    if (!path || !path[0])
        set_variable("CCACHE_STATSLOG", path = format_string("%s/" CCACHE_LOG, notes));
    const char *text = file_text(path);
    return (struct cache_log){path, text ? strlen(text) : 0};
}

static bool has_cache_hits(const struct cache_log *log)
{
    const char *text = file_text(log->path);
    return text && strlen(text) > log->old_length && strstr(text + log->old_length, "_cache_hit\n");
}

static void tell_what_was_built(const struct cache_log *log, bool has_succeeded)
{
    struct table files = files_matching(notes, "*");
    bool has_instrumented = false;
    bool has_plain = false;

    EACH (const char *, file, &files) {
        const char *name = base_name(*file);
        has_instrumented |= strcmp(name, BUILD_NOTE_INSTRUMENTED) == 0;
        if (has_prefix(name, BUILD_NOTE_PLAIN)) {
            print_message("warning: %s", name + strlen(BUILD_NOTE_PLAIN));
            has_plain = true;
        }
    }
    if (has_instrumented || !has_succeeded)
        return;
    if (has_plain)
        print_message("warning: nothing was compiled with the plugin");
    else if (has_cache_hits(log))
        print_message("ccache supplied the objects; those that GCC made are instrumented");
    else
        print_message("warning: nothing was compiled with the plugin. If the tree was up to date, "
                      "clean it first; only GCC can be instrumented");
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    struct failure failure;
    parse_command(&syntax, &options, argc, argv);

    const char *outer_notes = getenv(BUILD_NOTES_VARIABLE);
    bool is_nested = outer_notes && access(outer_notes, W_OK) == 0;
    if (!enter_build_environment(&options.instrumentation, &failure))
        die_of(&failure);
    set_variable("ARCTALLY_START", "dormant");
    /* The outermost command speaks for the whole build. */
    if (is_nested)
        end_like(run_child(options.command, NULL, NULL));

    notes = make_temporary_folder("build", &failure);
    if (!notes)
        die_of(&failure);
    atexit(remove_notes);
    set_variable(BUILD_NOTES_VARIABLE, notes);
    struct cache_log log = start_cache_log();
    int status = run_child(options.command, NULL, NULL);
    tell_what_was_built(&log, status == 0);
    remove_notes();
    end_like(status);
}

const struct command build_command = {"build", "Run a build, and instrument what it compiles", run};
