#include "tool/build/rebuild.h"
#include "commands.h"
#include "tool/build/rebuild_apt.h"
#include "tool/build/rebuild_files.h"
#include "tool/build/rebuild_source.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/options.h"
#include "tool/util/words.h"
#include "tool/view/text_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_OUTPUT "arctally-rebuild"

enum {
    OPTION_INSTALL = 256,
    OPTION_IGNORE,
    OPTION_PROFILE_TESTS,
    OPTION_NO_TESTS,
    OPTION_LTO,
    OPTION_SUFFIX,
    OPTION_PLUGIN_ARG,
    OPTION_FORCE,
    OPTION_KEEP,
};

struct options {
    struct rebuild_options rebuild;
    char **sources;
    size_t count;
};

static const char *parse_suffix(const struct argp_state *state, const char *value)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.~";
    if (!value[0] || value[strspn(value, allowed)])
        argp_error(state, "--suffix takes letters, digits, '+', '.' and '~', not '%s'", value);
    return value;
}

static void check_options(const struct argp_state *state, const struct rebuild_options *options)
{
    if (options->skips_tests && options->profiles_tests)
        argp_error(state, "--profile-tests and --no-tests exclude each other");
    if (options->installs_dependencies && options->ignores_dependencies)
        argp_error(state, "--install-deps and --ignore-deps exclude each other");
    if (!options->output_as_given[0])
        argp_error(state, "-o needs a folder");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *all = state->input;
    struct rebuild_options *options = &all->rebuild;

    if (key == 'o')
        options->output_as_given = without_trailing_slashes(value);
    else if (key == OPTION_INSTALL)
        options->installs_dependencies = true;
    else if (key == OPTION_IGNORE)
        options->ignores_dependencies = true;
    else if (key == OPTION_PROFILE_TESTS)
        options->profiles_tests = true;
    else if (key == OPTION_NO_TESTS)
        options->skips_tests = true;
    else if (key == OPTION_LTO)
        options->uses_lto = true;
    else if (key == OPTION_SUFFIX)
        options->suffix = parse_suffix(state, value);
    else if (key == OPTION_PLUGIN_ARG)
        add_plugin_argument(&options->instrumentation, state, value);
    else if (key == OPTION_FORCE)
        options->is_forced = true;
    else if (key == OPTION_KEEP)
        options->keeps_work = true;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a package, as in: arctally rebuild xz-utils");
    else if (key == ARGP_KEY_END)
        check_options(state, options);
    else if (key != ARGP_KEY_ARGS)
        return ARGP_ERR_UNKNOWN;
    if (key == ARGP_KEY_ARGS) {
        all->sources = state->argv + state->next;
        all->count = (size_t)(state->argc - state->next);
    }
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "DIR", 0,
             "Put the packages and logs in DIR (default: " DEFAULT_OUTPUT ")", 0},
            {"install-deps", OPTION_INSTALL, NULL, 0,
             "Install missing build dependencies, through sudo if need be", 0},
            {"ignore-deps", OPTION_IGNORE, NULL, 0, "Do not check the build dependencies", 0},
            {"profile-tests", OPTION_PROFILE_TESTS, NULL, 0,
             "Keep the profile of each package's own tests, as DIR/NAME.tests.data", 0},
            {"no-tests", OPTION_NO_TESTS, NULL, 0, "Do not run the packages' tests", 0},
            {"lto", OPTION_LTO, NULL, 0, "Turn link-time optimization on", 0},
            {"suffix", OPTION_SUFFIX, "TEXT", 0,
             "Add TEXT to each version (default: +b+arctally1, or for RPM .arctally1)", 0},
            {"plugin-arg", OPTION_PLUGIN_ARG, "KEY[=VALUE]", 0,
             "Give the plugin an argument, such as filter=FILE; may be repeated", 0},
            {"force", OPTION_FORCE, NULL, 0, "Also build what an earlier run has finished", 0},
            {"keep-build", OPTION_KEEP, NULL, 0, "Keep the build trees of successful builds too",
             0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "PACKAGE[=VERSION]|SOURCE_DIR|FILE.dsc|FILE.src.rpm...",
    .doc = "Rebuild Debian or RPM packages with instrumentation, from a copy of their source and "
           "with their own tests. The programs are dormant until they run under 'arctally record' "
           "or with ARCTALLY_DIR. Repeat a command to resume it.\v"
           "Examples:\n"
           "  arctally rebuild xz-utils\n"
           "  arctally rebuild -o debs --profile-tests bzip2 pcre2=10.42-1 ./mine\n"
           "  arctally rebuild --lto zlib-1.3-1.src.rpm",
};

enum { COLUMN_SOURCE, COLUMN_VERSION, COLUMN_PACKAGES, COLUMN_BINARIES, COLUMN_CPU, COLUMN_RESULT };

static const struct column columns[] = {
    {"source", .content = COLUMN_SOURCE, .is_text = true},
    {"version", .content = COLUMN_VERSION, .is_text = true, .spare = 2},
    {"packages", .content = COLUMN_PACKAGES, .spare = 3},
    {"instrumented", .content = COLUMN_BINARIES},
    {"CPU s", .content = COLUMN_CPU, .spare = 1},
    {"result", .content = COLUMN_RESULT, .is_text = true},
};

static const char *cell(const void *rows, size_t row, const struct column *column,
                        char buffer[CELL_SIZE])
{
    const struct rebuild *job = (const struct rebuild *)rows + row;
    const struct outcome *outcome = &job->outcome;

    if (column->content == COLUMN_SOURCE)
        return job->name;
    if (column->content == COLUMN_RESULT && !job->is_done)
        return format_string("failed: %s", job->failure.message);
    if (column->content == COLUMN_RESULT)
        return job->was_done_earlier ? "built earlier" : "built";
    if (column->content == COLUMN_VERSION && outcome->version)
        return outcome->version;
    if (column->content == COLUMN_PACKAGES && job->is_done)
        return format_count(buffer, outcome->packages.count);
    if (column->content == COLUMN_BINARIES && outcome->binaries)
        snprintf(buffer, CELL_SIZE, "%" PRIu64 "/%" PRIu64, outcome->instrumented,
                 outcome->binaries);
    else if (column->content == COLUMN_CPU && outcome->cpu_ms)
        snprintf(buffer, CELL_SIZE, "%.1f", (double)outcome->cpu_ms / 1000);
    else
        return "-";
    return buffer;
}

static bool is_name_taken(const struct rebuild *job, const struct rebuild *earlier)
{
    while (earlier < job && strcmp(earlier->name, job->name) != 0)
        earlier++;
    return earlier < job;
}

/* Two sources of one name get a log and a note each. */
static void make_name_unique(struct rebuild *job, const struct rebuild *earlier)
{
    const char *name = job->name;

    for (unsigned number = 2; is_name_taken(job, earlier); number++)
        job->name = format_string("%s_%u", name, number);
}

static int run(int argc, char **argv)
{
    struct options options = {.rebuild.output_as_given = DEFAULT_OUTPUT};
    struct failure failure;
    int status = 0;

    parse_options(&parser, argc, argv, 0, &options);
    if (!make_folder(options.rebuild.output_as_given, &failure))
        die("%s", failure.message);
    options.rebuild.output = realpath(options.rebuild.output_as_given, NULL);
    if (!options.rebuild.output)
        die("%s: %s", options.rebuild.output_as_given, strerror(errno));

    struct rebuild *jobs = allocate(options.count, sizeof *jobs);
    for (struct rebuild *job = jobs; job < jobs + options.count; job++) {
        *job = (struct rebuild){.options = &options.rebuild,
                                .argument = options.sources[job - jobs],
                                .outcome = {.packages = word_list(), .remarks = word_list()}};
        bool is_known = rebuild_identify(job);
        make_name_unique(job, jobs);
        job->is_done = is_known && rebuild_package(job);
        if (!job->is_done) {
            print_message("%s: %s", job->name, job->failure.message);
            status = STATUS_FAILURE;
        }
        EACH (const char *, remark, &job->outcome.remarks)
            print_message("%s: %s", job->name, *remark);
    }
    apt_forget();

    struct destination destination = destination_open(NULL);
    print_table(&destination, columns, COUNT_OF(columns), jobs, options.count, cell);
    destination_close(&destination);
    return status;
}

const struct command rebuild_command = {"rebuild", "Rebuild Debian or RPM packages, instrumented",
                                        run};
