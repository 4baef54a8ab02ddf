#include "arctally-version.h"
#include "cli.h"
#include "profile/text.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { OPTION_PLUGIN = 256, OPTION_TARGET };

struct options {
    bool is_plugin_only;
    const char *target;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == OPTION_PLUGIN)
        options->is_plugin_only = true;
    else if (key == OPTION_TARGET)
        options->target = value;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"plugin", OPTION_PLUGIN, NULL, 0,
             "Print only -fplugin=..., which is enough for a dynamic link without libtool's LTO",
             0},
            {"target", OPTION_TARGET, "CPU", 0,
             "For a cross compiler to x86_64 or aarch64 (default: that in the name of $CC)", 0},
            {0},
        },
    .parser = parse_option,
    .doc = "Print the flags that instrument a program. Give them to compile and link lines alike.\v"
           "Examples:\n"
           "  gcc -O2 $(arctally flags) app.c -o app\n"
           "  ./configure CFLAGS=\"-O2 $(arctally flags)\" LDFLAGS=\"$(arctally flags)\"",
};

/* The second choice is for the build tree, whatever the installation's layout. */
static char *library_directory(void)
{
    const char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        die("/proc/self/exe: %s", strerror(errno));
    int folder = (int)(base_name(self) - self);
    char *expected = format_string("%.*s" LIBRARY_FROM_BINARY, folder, self);
    char *directory = realpath(expected, NULL);
    if (!directory &&
        !(directory = realpath(format_string("%.*s../lib/arctally", folder, self), NULL)))
        die("%s: the plugin is not installed there; run 'make install'", expected);
    if (strpbrk(directory, " \t\n"))
        die("%s: flags can't carry a path with blanks; install arctally under another prefix",
            directory);
    return directory;
}

/* The one that was asked for, or else this machine's, or else the only one. */
static char *specs_file(const char *directory, const char *target)
{
    const char *compiler = getenv("CC");
    struct utsname machine;
    glob_t found = {0};

    if (!target && compiler)
        target = strstr(compiler, "aarch64-")  ? "aarch64"
                 : strstr(compiler, "x86_64-") ? "x86_64"
                                               : NULL;
    uname(&machine);
    const char *cpu = target ? target : machine.machine;
    char *path = format_string("%s/%.*s/arctally.specs", directory, (int)strcspn(cpu, "-/"), cpu);
    if (access(path, R_OK) == 0)
        return path;
    if (!target && glob(format_string("%s/*/arctally.specs", directory), 0, NULL, &found) == 0)
        return found.gl_pathv[0];
    die("%s: arctally is not installed for %s; build it with CC and CXX naming such a compiler",
        path, cpu);
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    parse_options(&parser, argc, argv, 0, &options);

    const char *directory = library_directory();
    if (options.is_plugin_only)
        printf("-fplugin=%s/arctally.so\n", directory);
    else
        printf("-specs=%s\n", specs_file(directory, options.target));
    return 0;
}

const struct command flags_command = {"flags", "Print the compiler flags that instrument a program",
                                      run};
