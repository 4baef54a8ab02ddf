#include "arctally-version.h"
#include "commands.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/word_list.h"

#include <locale.h>
#include <string.h>

static const struct {
    const struct command *command;
    const char *task; /* of this one and those that follow */
} commands[] = {
    {&flags_command, "Build a program for profiling"},
    {&build_command, NULL},
    {&rebuild_command, NULL},
    {&record_command, "Run it, or watch one that runs"},
    {&top_command, NULL},
    {&snap_command, NULL},
    {&ctl_command, NULL},
    {&report_command, "Find where the time goes"},
    {&graph_command, NULL},
    {&annotate_command, NULL},
    {&info_command, NULL},
    {&diff_command, "Catch regressions"},
    {&growth_command, NULL},
    {&export_command, "Combine and convert"},
    {&merge_command, NULL},
    {&prof_command, NULL},
};

static void print_help(FILE *out)
{
    fputs("Usage: arctally COMMAND [-i PROFILE] [-o OUT] [OPTION...]\n"
          "Exact call counts and measured time for programs built with GCC.\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (commands[i].task)
            fprintf(out, "\n%s:\n", commands[i].task);
        fprintf(out, "  %-10s%s\n", commands[i].command->name, commands[i].command->summary);
    }
    fputs(
        "\nExamples:\n"
        "  gcc -O2 $(arctally flags) app.c -o app\n"
        "  ./app                       leaves arctally.data/, gmon.out and mon.out\n"
        "  arctally report             calls and time for each function\n"
        "  arctally graph main         its callers and callees\n"
        "  arctally diff               what changed since the run before\n"
        "  gprof app gmon.out          stock gprof, with exact counts\n\n"
        "'arctally COMMAND --help' describes a command; 'arctally --version' prints the version.\n"
        "The exit status is 0 for success, 1 for a failure and 2 for misuse.\n",
        out);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i].command->name) == 0) {
            argv[0] = format_string("arctally %s", commands[i].command->name);
            return commands[i].command->run(argc, argv);
        }
    print_message("unknown %s '%s'; 'arctally --help' lists the commands",
                  argv[0][0] == '-' ? "option" : "command", argv[0]);
    return STATUS_MISUSE;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_MISUSE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (is_one_of(argv[1], WORDS("--help", "-h", "help"))) {
        print_help(stdout);
        return 0;
    }
    if (is_one_of(argv[1], WORDS("--version", "-V"))) {
        puts("arctally " ARCTALLY_VERSION);
        return 0;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* for the widths of characters; numbers keep their decimal point */
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("standard output: %s", strerror(errno));
    return status;
}
