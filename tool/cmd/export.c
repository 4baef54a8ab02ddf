#include "tool/export/export.h"
#include "commands.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/export/coverage_code.h"
#include "tool/export/thread_stamps.h"
#include "tool/page/html.h"
#include "tool/timeline/timeline.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/word_list.h"
#include "tool/util/words.h"

#include <unistd.h>

enum format {
    GMON = CLASSIC_GMON,
    MON = CLASSIC_MON,
    CALLGRIND,
    PPROF,
    FOLDED,
    SPEEDSCOPE,
    TIMELINE,
    DOT,
    HTML,
    LCOV,
    FORMATS,
};

static const char *const format_names[FORMATS + 1] = {
    [GMON] = "gmon",         [MON] = "mon",       [CALLGRIND] = "callgrind",
    [PPROF] = "pprof",       [FOLDED] = "folded", [SPEEDSCOPE] = "speedscope",
    [DOT] = "dot",           [HTML] = "html",     [LCOV] = "lcov",
    [TIMELINE] = "timeline",
};

/* Viewers that can't fold std:: away get no inlined frames of it. */
static const struct {
    void (*write)(FILE *, const struct export_request *);
    struct model_scope scope;
} exports[FORMATS] = {
    [CALLGRIND] = {export_callgrind, {INLINED_ALL, .has_lines = true, .keeps_inlined_apart = true}},
    [PPROF] = {export_pprof, {INLINED_ALL, .has_lines = true}},
    [FOLDED] = {export_folded, {.inlining = INLINED_NONE}},
    [SPEEDSCOPE] = {export_speedscope, {.inlining = INLINED_ALL}},
    [TIMELINE] = {export_timeline, {.inlining = INLINED_BUT_STD}},
    [DOT] = {export_dot, {.inlining = INLINED_BUT_STD}},
    [HTML] = {export_html, {INLINED_BUT_STD, .has_lines = true}},
    [LCOV] = {export_lcov,
              {INLINED_ALL, .has_lines = true, .has_unrun_code = true, .omits_arcs = true}},
};

struct options {
    struct query query;
    enum format format;
    const char *module;
    bool is_merged;
    struct table unrun_files; /* const char * */
    struct export_request request;
};

static bool is_classic(enum format format)
{
    return format == GMON || format == MON;
}

static void finish_options(void *data, const struct argp_state *state)
{
    struct options *options = data;
    const struct query *query = &options->query;
    enum format format = options->format;

    options->request.figure = query->has_metric ? query->metric : SELF_TIME;
    options->request.omits_source = query->omits_source;
    options->request.source_directory = query->source_directory;
    if (format == FORMATS)
        argp_error(state, "choose a format with --format");
    if (options->module && !is_classic(format))
        argp_error(state, "--module is for gmon and mon; the other formats hold every module");
    if (is_classic(format) && (query->inlining != INLINED_NONE || query->folds_std))
        argp_error(state, "%s has no stacks, so it can't take --inline or --fold-std",
                   format_names[format]);
    if ((format == LCOV || options->request.figure == INSTRUCTIONS) &&
        filters_stacks(&query->stacks))
        argp_error(state, "counts have no stacks, so --focus and --ignore can't choose among them");
    if (format == LCOV && query->folds_std)
        argp_error(state, "lcov has no time, so it can't take --fold-std");
    if (options->unrun_files.count && format != LCOV)
        argp_error(state, "only lcov takes binaries and archives; name a profile with -i");
    if (options->is_merged && format != GMON)
        argp_error(state, "--merged is for gmon");
    if (options->is_merged && options->module)
        argp_error(state, "--merged holds every module, so it takes no --module");
    if ((query->omits_source || query->source_directory) && format != HTML)
        argp_error(state, "--no-source and --source-dir are for html");
    if (options->request.has_threshold && format != DOT)
        argp_error(state, "--threshold is for dot");
    if (options->request.parts_threads &&
        (format != SPEEDSCOPE || !has_stamps(options->request.figure)))
        argp_error(state, "--by thread is for speedscope, with time or waits");
    if (options->request.figure == CALL_COUNT ||
        (options->request.figure != SELF_TIME && format != FOLDED && format != SPEEDSCOPE &&
         format != PPROF))
        argp_error(state, "--metric chooses time, instructions, wait or syscalls for folded, "
                          "speedscope and pprof");

    if (is_classic(format) && !query->has_output)
        options->query.output = classic_file_name((enum classic_format)format);
    if (options->query.output)
        return;
    if (options->is_merged)
        argp_error(state, "--merged writes two files, so it cannot use standard output");
    if ((is_classic(format) || format == PPROF) && isatty(STDOUT_FILENO))
        argp_error(state, "%s is binary and standard output is a terminal; give -o FILE",
                   format_names[format]);
}

static void set_by(const struct setting *setting)
{
    parse_choice(setting->state, "--by", setting->value, WORDS("thread"));
    *(bool *)setting->member = true;
}

static const struct option_rule rules[] = {
    {"format", 'f', "FORMAT",
     "gmon, mon, callgrind, pprof, folded, speedscope, timeline, dot, html or lcov", SETS(format),
     .choices = format_names},
    {"module", 'm', "NAME", "gmon, mon: describe this library or executable, and not the main one",
     SETS(module)},
    {"merged", 0, NULL, "gmon: describe all modules together, and write FILE.syms for gprof -S",
     SETS(is_merged)},
    {"threshold", 0, "PERCENT",
     "dot: leave out functions below this share of both time and calls (default: enough to "
     "keep the picture readable)",
     SETS(request.threshold), MARKS(request.has_threshold),
     .range = {0, 100, "", "a number from 0 to 100"}},
    {"by", 0, "thread", "speedscope: write a profile for each thread",
     SETS_BY(set_by, request.parts_threads)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(unrun_files)},
    .finish = finish_options,
    .usage = "[BINARY...]",
    .doc = "Write a profile in another program's format, also after a crash or a kill.\v"
           "Without -o, gmon goes to gmon.out, mon to mon.out, and the other formats to "
           "standard output. --metric is for folded, speedscope and pprof, and is time by "
           "default. For lcov, name binaries and archives whose code is to count even if it "
           "never ran.\n\n"
           "Examples:\n"
           "  arctally export --format html -o profile.html\n"
           "  arctally export --format timeline -o run.json    # Perfetto, Firefox Profiler\n"
           "  arctally export --format dot | dot -Tsvg -o graph.svg\n"
           "  arctally export --format gmon && gprof app gmon.out\n"
           "  arctally export --format gmon --module libz.so.1 -o libz.gmon",
};

static struct profile_request request_for(const struct options *options)
{
    if (options->format == HTML)
        return (struct profile_request){.labels = ALL_LABELS, .keeps_times = true};
    if (options->format == TIMELINE || options->request.parts_threads)
        return (struct profile_request){.labels = LABEL_THREAD,
                                        .needs = NEEDS_STACKS | NEEDS_TIMES};
    return (struct profile_request){.needs = NEEDS_STACKS,
                                    .keeps_times = options->format == SPEEDSCOPE &&
                                                   has_stamps(options->request.figure)};
}

static void prepare_coverage(struct profile *profile, const struct table *unrun_files)
{
    struct failure failure;

    EACH (const char *const, path, unrun_files)
        if (!add_unrun_code(profile, *path, &failure))
            die_of(&failure);
    if (!check_lines_are_true(profile, &failure))
        die_of(&failure);
}

static void save_classic(const struct classic_view *view, enum classic_format format,
                         const char *path)
{
    struct failure failure;

    if (path) {
        refuse_output_over_input(path);
        if (!write_classic_file(view, format, path, &failure))
            die_of(&failure);
        return;
    }
    struct destination destination = destination_open(NULL);
    if (!write_classic_stream(view, format, destination.stream, &failure))
        die_of(&failure);
    destination_close(&destination);
}

/* The two files match only each other, so neither is replaced until both are written. */
static void save_merged_gmon(const struct model *model, const char *path)
{
    const struct tally_module *program = main_module(&model->profile->tally);
    const char *symbols_path = format_string("%s.syms", path);
    struct destination symbols = destination_open(symbols_path);
    struct classic_view view;

    write_gmon_symbols(symbols.stream, model);
    if (fflush(symbols.stream) != 0 || ferror(symbols.stream))
        die("%s: cannot write: %s", symbols_path, error_text(errno));
    view_of_all_modules(&view, model);
    save_classic(&view, CLASSIC_GMON, path);
    destination_close(&symbols);
    print_message("read it with: gprof -S %s %s %s", quoted_for_shell(symbols_path),
                  quoted_for_shell(program ? program->path : "PROGRAM"), quoted_for_shell(path));
}

static int run(int argc, char **argv)
{
    struct options options = {.format = FORMATS, .unrun_files = word_list()};
    struct failure failure;
    parse_query(&options.query, TAKES_VIEW | TAKES_METRIC | TAKES_PAGE_SOURCE, &syntax, argc, argv);

    struct profile *profile =
        open_or_die(options.query.input, &options.query, request_for(&options));
    const char *path = options.query.output;
    if (is_classic(options.format) && !options.is_merged) {
        struct classic_view view;
        print_warnings(profile);
        if (!view_of_module(&view, profile, options.module, &failure))
            die_of(&failure);
        save_classic(&view, (enum classic_format)options.format, path);
        return 0;
    }

    if (options.format == LCOV)
        prepare_coverage(profile, &options.unrun_files);
    options.request.model =
        build_with_progress(profile, scope_of(&options.query, exports[options.format].scope));
    options.request.title = title_of(profile);
    require_figure(options.request.model,
                   options.format == LCOV ? INSTRUCTIONS : options.request.figure);
    if (options.format == LCOV && !options.request.model->locations.count)
        die("%s: it has no lines; build with -g, and keep the binaries or use 'arctally record'",
            profile->path);
    if (options.format == TIMELINE && !has_shown_stamps(options.request.model))
        die("%s: it has no samples or waits to put on a timeline", profile->path);
    print_warnings(profile);
    if (options.is_merged) {
        save_merged_gmon(options.request.model, path);
    } else {
        struct destination destination = destination_open(path);
        exports[options.format].write(destination.stream, &options.request);
        destination_close(&destination);
    }
    return 0;
}

const struct command export_command = {"export", "Write a profile in another program's format",
                                       run};
