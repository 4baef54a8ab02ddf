#include "commands.h"
#include "lib/base/text.h"
#include "tool/build/instrumentation.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/options.h"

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
    for (size_t i = 0; i < instrumentation->argument_count; i++)
        if (strpbrk(instrumentation->arguments[i], " \t"))
            die("%s: flags can't carry a blank; leave out --plugin", instrumentation->arguments[i]);
    printf("-fplugin=%s/arctally.so", library_directory());
    if (instrumentation->is_dormant)
        fputs(" -fplugin-arg-arctally-dormant", stdout);
    for (size_t i = 0; i < instrumentation->argument_count; i++)
        printf(" -fplugin-arg-arctally-%s", instrumentation->arguments[i]);
    putchar('\n');
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    parse_command(&syntax, &options, argc, argv);

    if (options.is_plugin_only)
        print_plugin_flags(&options.instrumentation);
    else
        printf("-specs=%s\n", specs_path(&options.instrumentation, choose_target(options.target)));
    return 0;
}

const struct command flags_command = {"flags", "Print the compiler flags that instrument a program",
                                      run};
