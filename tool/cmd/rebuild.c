#include "commands.h"
#include "tool/package/signals.h"
#include "tool/rebuild/repository.h"
#include "tool/rebuild/restore.h"
#include "tool/rebuild/results.h"
#include "tool/rebuild/selection.h"
#include "tool/rebuild/workers.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/options.h"
#include "tool/util/word_list.h"
#include "tool/util/words.h"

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
    OPTION_WITH_LIBRARIES,
    OPTION_FROM_FILE,
    OPTION_TIMEOUT,
    OPTION_ACCEPT,
    OPTION_SBUILD,
    OPTION_JSON,
    OPTION_RESTORE,
};

struct options {
    struct rebuild_options rebuild;
    struct table sources, lists, programs; /* const char * */
    bool as_json, restores;
};

static const char *parse_suffix(const struct argp_state *state, const char *value)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.~";
    if (!value[0] || value[strspn(value, allowed)])
        argp_error(state, "--suffix takes letters, digits, '+', '.' and '~', not '%s'", value);
    return value;
}

static uint64_t parse_timeout(const struct argp_state *state, const char *value)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double milliseconds = read_decimal(value, units[i].name) * units[i].milliseconds;
        if (milliseconds >= 1 && milliseconds < 1e12)
            return (uint64_t)milliseconds;
    }
    argp_error(state, "--timeout takes a time, such as 90s, 30m or 2h, not '%s'", value);
    return 0;
}

static void check_options(const struct argp_state *state, const struct options *all)
{
    const struct rebuild_options *options = &all->rebuild;
    bool has_sources = all->sources.count || all->lists.count || all->programs.count;

    if (all->restores && has_sources)
        argp_error(state, "--restore takes no package; it restores them all");
    if (!all->restores && !has_sources)
        argp_error(state, "name a package, as in: arctally rebuild xz-utils");
    if (options->skips_tests && options->profiles_tests)
        argp_error(state, "--profile-tests and --no-tests exclude each other");
    if (options->uses_sbuild && options->profiles_tests)
        argp_error(state, "--profile-tests and --sbuild exclude each other");
    if (options->installs_dependencies && options->ignores_dependencies)
        argp_error(state, "--install-deps and --ignore-deps exclude each other");
    if (!options->output_as_given[0])
        argp_error(state, "-o needs a folder");
    if (options->parallel_sources == 0)
        argp_error(state, "-j takes a number above 0");
}

static error_t parse_build_option(int key, char *value, struct argp_state *state)
{
    struct rebuild_options *options = &((struct options *)state->input)->rebuild;
    struct table names = split_text(key == OPTION_NO_TESTS ? value : NULL, ",");

    if (key == 'o') {
        options->output_as_given = without_trailing_slashes(value);
    } else if (key == 'j') {
        options->parallel_sources = parse_count(state, "-j", value);
    } else if (key == OPTION_TIMEOUT) {
        options->timeout_ms = parse_timeout(state, value);
    } else if (key == OPTION_INSTALL) {
        options->installs_dependencies = true;
    } else if (key == OPTION_IGNORE) {
        options->ignores_dependencies = true;
    } else if (key == OPTION_PROFILE_TESTS) {
        options->profiles_tests = true;
    } else if (key == OPTION_NO_TESTS) {
        options->skips_tests |= !value;
        add_words(&options->untested, all_words(&names));
    } else if (key == OPTION_LTO) {
        options->uses_lto = true;
    } else if (key == OPTION_SUFFIX) {
        options->suffix = parse_suffix(state, value);
    } else if (key == OPTION_PLUGIN_ARG) {
        add_plugin_argument(&options->instrumentation, state, value);
    } else if (key == OPTION_ACCEPT) {
        add_word(&options->accepted, value);
    } else if (key == OPTION_SBUILD) {
        options->uses_sbuild = true;
        options->chroot = value;
    } else if (key == OPTION_FORCE) {
        options->is_forced = true;
    } else if (key == OPTION_KEEP) {
        options->keeps_work = true;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == ARGP_KEY_ARG)
        add_word(&options->sources, value);
    else if (key == OPTION_FROM_FILE)
        add_word(&options->lists, value);
    else if (key == OPTION_WITH_LIBRARIES)
        add_word(&options->programs, value);
    else if (key == OPTION_JSON)
        options->as_json = true;
    else if (key == OPTION_RESTORE)
        options->restores = true;
    else if (key == ARGP_KEY_END)
        check_options(state, options);
    else
        return parse_build_option(key, value, state);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "DIR", 0,
             "Put the packages and logs in DIR (default: " DEFAULT_OUTPUT ")", 0},
            {"with-libraries", OPTION_WITH_LIBRARIES, "PROGRAM", 0,
             "Rebuild the packages of PROGRAM and of the libraries that it loads; may be repeated",
             0},
            {"from-file", OPTION_FROM_FILE, "FILE", 0,
             "Rebuild the packages that FILE lists, or for - standard input; may be repeated", 0},
            {"jobs", 'j', "N", 0, "Build N sources at once", 0},
            {"timeout", OPTION_TIMEOUT, "TIME", 0,
             "End a build that takes longer than TIME, such as 90s, 30m or 2h", 0},
            {"accept", OPTION_ACCEPT, "PATTERN", 0,
             "Let packages lack the files, symbols or packages that match; may be repeated", 0},
            {"sbuild", OPTION_SBUILD, "CHROOT", OPTION_ARG_OPTIONAL,
             "Build with sbuild, in CHROOT or the one for this release", 0},
            {"json", OPTION_JSON, NULL, 0, "Print the results as JSON, as in DIR/results.json", 0},
            {"restore", OPTION_RESTORE, NULL, 0,
             "Install the archive's packages in place of all rebuilt ones", 0},
            {"install-deps", OPTION_INSTALL, NULL, 0,
             "Install missing build dependencies, through sudo if need be", 0},
            {"ignore-deps", OPTION_IGNORE, NULL, 0, "Do not check the build dependencies", 0},
            {"profile-tests", OPTION_PROFILE_TESTS, NULL, 0,
             "Keep the profile of each package's own tests, as DIR/NAME.tests.data", 0},
            {"no-tests", OPTION_NO_TESTS, "SOURCE,...", OPTION_ARG_OPTIONAL,
             "Do not run the tests of these sources, or of any", 0},
            {"lto", OPTION_LTO, NULL, 0, "Turn link-time optimization on", 0},
            {"suffix", OPTION_SUFFIX, "TEXT", 0,
             "Add TEXT to each version (default: one that ends in arctally1, and lets updates win)",
             0},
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
           "with their own tests, and check them against the archive's. The output folder is an "
           "apt repository. The programs are dormant until they run under 'arctally record' "
           "or with ARCTALLY_DIR. Repeat a command to resume it.\v"
           "Examples:\n"
           "  arctally rebuild xz-utils\n"
           "  arctally rebuild --install-deps -j 4 --timeout 1h --with-libraries curl\n"
           "  arctally rebuild -o debs --profile-tests bzip2 pcre2=10.42-1 ./mine\n"
           "  arctally rebuild --lto zlib-1.3-1.src.rpm",
};

static int status_of(const struct run *run)
{
    EACH (const struct rebuild, job, &run->jobs)
        if (job->outcome.result == FAILED)
            return STATUS_FAILURE;
    return run->has_failed ? STATUS_FAILURE : 0;
}

static int rebuild(struct options *options)
{
    struct table listed = word_list();
    struct table loaded = word_list();
    struct run run;

    EACH (const char *, list, &options->lists)
        read_package_list(*list, &listed);
    EACH (const char *, program, &options->programs)
        find_program_sources(*program, &loaded);
    hold_signals();
    run_open(&run, &options->rebuild);
    EACH (const char *, source, &options->sources)
        run_add_argument(&run, *source);
    select_listed(&run, &listed);
    select_sources(&run, &loaded);
    if (run.jobs.count == 0) {
        run_close(&run);
        die("there is nothing to rebuild");
    }
    options->rebuild.parallel_sources = min_of(options->rebuild.parallel_sources, run.jobs.count);
    build_all(&run);

    /* What has been built is indexed even after an interruption, unless another one comes. */
    int signal_number = take_interruption();
    save_results(&run);
    if (index_repository(&run.shared))
        print_installation_hint(&run);
    else
        run_note_failure(&run);
    run_close(&run);
    print_results(&run, options->as_json);
    if (signal_number || interruption())
        end_by_signal(signal_number ? signal_number : interruption());
    return status_of(&run);
}

static int run(int argc, char **argv)
{
    struct options options = {.rebuild = {.output_as_given = DEFAULT_OUTPUT,
                                          .accepted = word_list(),
                                          .untested = word_list(),
                                          .parallel_sources = 1},
                              .sources = word_list(),
                              .lists = word_list(),
                              .programs = word_list()};

    parse_options(&parser, argc, argv, 0, &options);
    if (!options.restores)
        return rebuild(&options);
    hold_signals();
    return restore_archive_packages(&options.rebuild) ? 0 : STATUS_FAILURE;
}

const struct command rebuild_command = {"rebuild", "Rebuild Debian or RPM packages, instrumented",
                                        run};
