#include "commands.h"
#include "flags.h"
#include "shared/child.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/package/signals.h"
#include "tool/rebuild/run.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/word_list.h"

#include <string.h>
#include <sys/wait.h>

#define DEFAULT_OUTPUT "arctally-rebuild"

struct options {
    struct rebuild_options rebuild;
    struct table sources, lists, programs; /* const char * */
    bool as_json, restores;
};

static void set_suffix(const struct setting *setting)
{
    const char *value = *(const char **)setting->member = setting->value;
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.~";
    if (!value[0] || value[strspn(value, allowed)])
        argp_error(setting->state, "--suffix takes letters, digits, '+', '.' and '~', not '%s'",
                   value);
}

static void set_jobs(const struct setting *setting)
{
    *(size_t *)setting->member = parse_count(setting->state, "-j", setting->value);
}

static void set_untested(const struct setting *setting)
{
    struct rebuild_options *options = setting->member;
    struct table names = split_text(setting->value, ",");

    options->skips_tests |= !setting->value;
    add_words(&options->untested, all_words(&names));
}

static void set_timeout(const struct setting *setting)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double milliseconds = read_decimal(setting->value, units[i].name) * units[i].milliseconds;
        if (milliseconds >= 1 && milliseconds < 1e12) {
            *(uint64_t *)setting->member = (uint64_t)milliseconds;
            return;
        }
    }
    argp_error(setting->state, "--timeout takes a time, such as 90s, 30m or 2h, not '%s'",
               setting->value);
}

static void check_options(void *data, const struct argp_state *state)
{
    const struct options *all = data;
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

static const struct option_rule rules[] = {
    {"output", 'o', "DIR", "Put the packages and logs in DIR (default: " DEFAULT_OUTPUT ")",
     SETS_BY(set_folder, rebuild.output_as_given)},
    {"with-libraries", 0, "PROGRAM",
     "Rebuild the packages of PROGRAM and of the libraries that it loads; may be repeated",
     SETS(programs)},
    {"from-file", 0, "FILE",
     "Rebuild the packages that FILE lists, or for - standard input; may be repeated", SETS(lists)},
    {"jobs", 'j', "N", "Build N sources at once", SETS_BY(set_jobs, rebuild.parallel_sources)},
    {"timeout", 0, "TIME", "End a build that takes longer than TIME, such as 90s, 30m or 2h",
     SETS_BY(set_timeout, rebuild.timeout_ms)},
    {"accept", 0, "PATTERN",
     "Let packages lack the files, symbols or packages that match; may be repeated",
     SETS(rebuild.accepted)},
    {"sbuild", 0, "CHROOT", "Build with sbuild, in CHROOT or the one for this release",
     SETS(rebuild.chroot), MARKS(rebuild.uses_sbuild), .flags = OPTION_ARG_OPTIONAL},
    {"json", 0, NULL, "Print the results as JSON, as in DIR/results.json", SETS(as_json)},
    {"restore", 0, NULL, "Install the archive's packages in place of all rebuilt ones",
     SETS(restores)},
    {"install-deps", 0, NULL, "Install missing build dependencies, through sudo if need be",
     SETS(rebuild.installs_dependencies)},
    {"ignore-deps", 0, NULL, "Do not check the build dependencies",
     SETS(rebuild.ignores_dependencies)},
    {"profile-tests", 0, NULL,
     "Keep the profile of each package's own tests, as DIR/NAME.tests.data",
     SETS(rebuild.profiles_tests)},
    {"no-tests", 0, "SOURCE,...", "Do not run the tests of these sources, or of any",
     SETS_BY(set_untested, rebuild), .flags = OPTION_ARG_OPTIONAL},
    {"lto", 0, NULL, "Turn link-time optimization on", SETS(rebuild.uses_lto)},
    {"suffix", 0, "TEXT",
     "Add TEXT to each version (default: one that ends in arctally1, and lets updates win)",
     SETS_BY(set_suffix, rebuild.suffix)},
    {"plugin-arg", 0, "KEY[=VALUE]", plugin_argument_help,
     SETS_BY(add_plugin_argument, rebuild.instrumentation)},
    {"force", 0, NULL, "Also build what an earlier run has finished", SETS(rebuild.is_forced)},
    {"keep-build", 0, NULL, "Keep the build trees of successful builds too",
     SETS(rebuild.keeps_work)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(sources)},
    .finish = check_options,
    .usage = "PACKAGE[=VERSION]|SOURCE_DIR|FILE.dsc|FILE.src.rpm...",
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
    struct failure failure;
    struct run run;

    EACH (const char *, list, &options->lists)
        if (!read_package_list(*list, &listed, &failure))
            die_of(&failure);
    EACH (const char *, program, &options->programs)
        if (!find_program_sources(*program, &loaded, &failure))
            die_of(&failure);
    hold_signals();
    if (!run_open(&run, &options->rebuild))
        die_of(&run.shared.failure);
    EACH (const char *, source, &options->sources)
        run_add(&run, *source, false);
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
    struct destination destination = destination_open(NULL);
    print_results(&destination, &run, options->as_json);
    destination_close(&destination);
    if (signal_number || interruption())
        end_like(W_EXITCODE(0, signal_number ? signal_number : interruption()));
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
    struct failure failure;

    parse_command(&syntax, &options, argc, argv);
    if (!options.restores)
        return rebuild(&options);
    hold_signals();
    if (!restore_archive_packages(&options.rebuild, &failure))
        die_of(&failure);
    return 0;
}

const struct command rebuild_command = {"rebuild", "Rebuild Debian or RPM packages, instrumented",
                                        run};
