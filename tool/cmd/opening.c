#include "opening.h"

#include "tool/export/export.h"
#include "tool/input/open.h"
#include "tool/model/build.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"

#include <stdlib.h>

enum {
    OPTION_REGION = 1024,
    OPTION_RANK,
    OPTION_FROM,
    OPTION_TO,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_NO_SOURCE,
    OPTION_SOURCE_DIR
};

static struct snapshot_range range;
static int inlining_option;
static int refusal_status = STATUS_FAILURE;

static struct selection *chosen(void)
{
    static struct zone zone;
    static struct selection selection;

    if (!selection.regions.zone)
        selection = empty_selection(&zone);
    return &selection;
}

static error_t parse_selection(int key, char *value, struct argp_state *state)
{
    if (key == OPTION_REGION)
        checked(table_append(&chosen()->regions, &value, 1));
    else if (key == OPTION_RANK)
        checked(table_append(&chosen()->ranks, &(uint64_t){parse_count(state, "--rank", value) + 1},
                             1));
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp selection_parser = {
    .options =
        (const struct argp_option[]){
            {"region", OPTION_REGION, "PATTERN", 0,
             "Only what ran in regions whose name matches, and in those inside them", 0},
            {"rank", OPTION_RANK, "N", 0, "Only this rank of an MPI job", 0},
            {0},
        },
    .parser = parse_selection,
};

void choose_thread(const char *pattern)
{
    checked(table_append(&chosen()->threads, &(struct thread_choice){pattern, false}, 1));
}

static error_t parse_range(int key, char *value, struct argp_state *state)
{
    if (key == OPTION_FROM)
        range.from = parse_count(state, "--from", value);
    else if (key == OPTION_TO)
        range.to = parse_count(state, "--to", value);
    else if (key == ARGP_KEY_END && range.to && range.from > range.to)
        argp_error(state, "--from names a later snapshot than --to");
    else
        return ARGP_ERR_UNKNOWN;
    if (key == OPTION_TO && !range.to)
        argp_error(state, "--to takes a snapshot's number, and those start at 1");
    return 0;
}

const struct argp range_parser = {
    .options =
        (const struct argp_option[]){
            {"from", OPTION_FROM, "N", 0, "In a log, only what came after snapshot N", 0},
            {"to", OPTION_TO, "M", 0, "In a log, only what came up to snapshot M", 0},
            {0},
        },
    .parser = parse_range,
};

static error_t parse_inlining(int key, char *value, struct argp_state *state)
{
    (void)value;
    (void)state;
    if (key != OPTION_INLINE && key != OPTION_NO_INLINE)
        return ARGP_ERR_UNKNOWN;
    inlining_option = key;
    return 0;
}

const struct argp inlining_parser = {
    .options =
        (const struct argp_option[]){
            {"inline", OPTION_INLINE, NULL, 0, "Show all inlined functions, those of std:: too", 0},
            {"no-inline", OPTION_NO_INLINE, NULL, 0,
             "Count inlined code as the function that holds it", 0},
            {0},
        },
    .parser = parse_inlining,
};

static error_t parse_page_source(int key, char *value, struct argp_state *state)
{
    struct export_request *request = state->input;

    if (key == OPTION_NO_SOURCE)
        request->omits_source = true;
    else if (key == OPTION_SOURCE_DIR)
        request->source_directory = value;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp page_source_parser = {
    .options =
        (const struct argp_option[]){
            {"no-source", OPTION_NO_SOURCE, NULL, 0, "html: leave the text of source files out", 0},
            {"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "html: look for source files here first",
             0},
            {0},
        },
    .parser = parse_page_source,
};

const char *title_of(const struct profile *profile)
{
    const struct tally *tally = &profile->tally;
    const struct tally_module *program = tally_module(tally, tally_main_executable(tally));
    if (has_snapshots(profile))
        return base_name(profile->path);
    return program ? base_name(program->path) : profile->path;
}

bool is_inlining_chosen(void)
{
    return inlining_option != 0;
}

enum inlining chosen_inlining(enum inlining otherwise)
{
    if (!inlining_option)
        return otherwise;
    return inlining_option == OPTION_INLINE ? INLINED_ALL : INLINED_NONE;
}

enum figure parse_metric(const struct argp_state *state, const char *value)
{
    static const enum figure figures[] = {CALL_COUNT, INSTRUCTIONS, SELF_TIME, SELF_WAIT};
    return figures[parse_choice(
        state, "--metric", value,
        (const char *const[]){"calls", "instructions", "time", "wait", NULL})];
}

void require_figure(const struct model *model, enum figure figure)
{
    struct error error;

    if (is_measured(&model->whole, figure))
        return;
    set_error(&error, "%s: it has no %s", model->profile->path,
              figure == INSTRUCTIONS
                  ? "instructions or line counts; build with -fplugin-arg-arctally-mode=blocks"
                  : "waits; record it with 'arctally record --wall'");
    die_of(&error);
}

void keep_failure_for_verdict(void)
{
    refusal_status = STATUS_INCOMPARABLE;
}

void die_of(const struct error *error)
{
    print_message("%s", error->message);
    exit(refusal_status);
}

void protect_inputs(const struct profile *profile)
{
    if (has_snapshots(profile))
        note_input(profile->path);
    else
        note_input_profile(profile->path, profile->tally.directory);
    EACH (const struct tally_module, module, &profile->tally.modules)
        if (!profile->is_flat)
            note_input(module->path);
}

struct profile *open_or_die(const char *path, struct profile_request request)
{
    struct error error;

    request.range = range;
    request.needs |= chosen()->threads.count ? NEEDS_THREADS : 0;
    if (chosen()->threads.count || chooses_regions_or_ranks(chosen()))
        request.selection = chosen();
    progress_step("reading the profile");
    struct profile *profile = profile_open(path, request, &error);
    if (!profile)
        die_of(&error);
    protect_inputs(profile);
    return profile;
}

struct model *build_with_progress(struct profile *profile, struct model_scope scope)
{
    progress_step("adding up calls and time");
    return model_build(profile, scope);
}

struct model *build_for_lookup(struct profile *profile, struct model_scope scope,
                               bool (*is_found)(const struct model *, void *), void *data)
{
    call_graph_add_uncalled(&profile->graph);
    scope.inlining = chosen_inlining(INLINED_BUT_STD);
    struct model *model = build_with_progress(profile, scope);
    if (is_found(model, data) || is_inlining_chosen())
        return model;
    scope.inlining = INLINED_ALL;
    model = build_with_progress(profile, scope);
    is_found(model, data);
    return model;
}
