#include "flags.h"

#include "commands.h"
#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "tool/build/instrumentation.h"
#include "tool/util/capture.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/word_list.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

struct options {
    bool is_plugin_only;
    const char *target;
    struct instrumentation instrumentation;
};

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
    if (!instrumentation->arguments.zone)
        instrumentation->arguments = word_list();
    add_word(&instrumentation->arguments, argument);
}

static const struct option_rule rules[] = {
    {"plugin", 0, NULL,
     "Print only -fplugin=..., which is enough for a dynamic link without libtool's LTO",
     SETS(is_plugin_only)},
    {"target", 0, "CPU",
     "For a cross compiler to x86_64 or aarch64 (default: that in the name of $CC)", SETS(target)},
    {"dormant", 0, NULL, dormant_help, SETS(instrumentation.is_dormant)},
    {"plugin-arg", 0, "KEY[=VALUE]", plugin_argument_help,
     SETS_BY(add_plugin_argument, instrumentation)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .doc = "Print the flags that instrument a program. Give them to compile and link lines alike.\v"
           "Examples:\n"
           "  gcc -O2 $(arctally flags) app.c -o app\n"
           "  gcc -O2 $(arctally flags --dormant) server.c -o server\n"
           "  ./configure CFLAGS=\"-O2 $(arctally flags)\" LDFLAGS=\"$(arctally flags)\"",
};

/* Returns the target that was asked for, or else this machine's, or else the only one. */
static const char *choose_target(const char *target)
{
    const char *compiler = getenv("CC");
    struct utsname machine;
    glob_t found = {0};

    if (!target && compiler)
        target = strstr(compiler, "aarch64-")  ? "aarch64"
                 : strstr(compiler, "x86_64-") ? "x86_64"
                                               : NULL;
    uname(&machine);
    const char *cpu = target ? target : checked(strdup(machine.machine));
    const char *path = installed_specs_path(cpu, false);
    if (access(path, R_OK) == 0)
        return cpu;
    if (!target && glob(installed_specs_path("*", false), 0, NULL, &found) == 0)
        return base_name(dirname(found.gl_pathv[0]));
    die("%s: arctally is not installed for %s; build it with CC and CXX naming such a compiler",
        path, cpu);
}

static void print_plugin_flags(const struct instrumentation *instrumentation)
{
    EACH (const char *, argument, &instrumentation->arguments)
        if (strpbrk(*argument, " \t"))
            die("%s: flags can't carry a blank; leave out --plugin", *argument);
    printf("-fplugin=%s/arctally.so", library_directory());
    if (instrumentation->is_dormant)
        fputs(" -fplugin-arg-arctally-dormant", stdout);
    EACH (const char *, argument, &instrumentation->arguments)
        printf(" -fplugin-arg-arctally-%s", *argument);
    putchar('\n');
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    struct failure failure;

    parse_command(&syntax, &options, argc, argv);
    if (!check_installation(&failure))
        die_of(&failure);
    if (options.is_plugin_only) {
        print_plugin_flags(&options.instrumentation);
        return 0;
    }
    const char *path =
        specs_path(&options.instrumentation, choose_target(options.target), &failure);
    if (!path)
        die_of(&failure);
    printf("-specs=%s\n", path);
    return 0;
}

const struct command flags_command = {"flags", "Print the compiler flags that instrument a program",
                                      run};
