#include "opening.h"

#include "lib/base/text.h"
#include "tool/compare/lost_work.h"
#include "tool/input/open.h"
#include "tool/model/build.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"
#include "tool/util/replacement.h"
#include "tool/util/subprocess.h"
#include "tool/util/terminal.h"

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 << 10 };

static const char *given_path;
static FILE *pager;
static struct replacement replacement; /* its draft is NULL unless a file is being replaced */

static int refusal_status = STATUS_FAILURE;

const char *title_of(const struct profile *profile)
{
    const struct tally *tally = &profile->tally;
    const struct tally_module *program = main_module(tally);
    if (has_snapshots(profile))
        return base_name(profile->path);
    return program ? base_name(program->path) : profile->path;
}

static const char *why_no_heap(const struct model *model)
{
    return is_measured(&model->whole, SELF_ALLOCATIONS) ? "peak, as no snapshot log has"
           : model->profile->tally.summary.losses[LOSS_ALLOCATOR]
               ? "heap, since the program's allocator could not be seen ('man 7 arctally' says "
                 "which can)"
               : "heap; record it with 'arctally record --heap'";
}

void require_figure(const struct model *model, enum figure figure)
{
    if (!is_measured(&model->whole, figure))
        refuse("%s: it has no %s", model->profile->path,
               figure_kinds[figure].own == INSTRUCTIONS
                   ? "instructions or line counts; build with -fplugin-arg-arctally-mode=blocks"
               : figure_kinds[figure].own == LIBRARY_WORK
                   ? "library work; build with -fplugin-arg-arctally-mode=blocks"
               : is_of_heap(figure) ? why_no_heap(model)
               : figure_kinds[figure].own == SELF_SYSCALLS
                   ? "system calls with stacks; record it with 'arctally record --syscalls'"
                   : "waits; record it with 'arctally record --wall'");
}

bool require_same_blocks(const struct model *const models[2], const struct query *query,
                         const char *advice)
{
    bool goes_by_instructions = !query->has_metric || query->metric == INSTRUCTIONS;
    const char *reason = goes_by_instructions ? why_blocks_differ(models) : NULL;

    if (reason)
        refuse("%s, so %s, or use --metric calls", reason, advice);
    return goes_by_instructions;
}

void keep_failure_for_verdict(void)
{
    refusal_status = STATUS_INCOMPARABLE;
}

void die_of(const struct failure *failure)
{
    refuse("%s", failure->message);
}

void refuse(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message("%s", format_listed(format, arguments));
    va_end(arguments);
    exit(refusal_status);
}

void protect_inputs(const struct profile *profile)
{
    if (has_snapshots(profile))
        note_input(profile->path);
    else
        note_input_profile(profile->path, profile->tally.directory);
    EACH (const struct tally_module, module, &profile->tally.modules)
        if (!(module->flags & MODULE_OF_NAMES))
            note_input(module->path);
}

struct profile *open_or_die(const char *path, struct query *query, struct profile_request request)
{
    bool has_filter = query && filters_stacks(&query->stacks);
    struct failure failure;

    if (query) {
        struct selection *selection = &query->selection;
        request.range = query->range;
        request.stretch = query->stretch;
        request.needs |= query->has_stretch ? NEEDS_TIMES : 0;
        request.needs |= has_filter || query->folds_std ? NEEDS_STACKS : 0;
        request.selection =
            selection->threads.count || chooses_regions_or_ranks(selection) ? selection : NULL;
    }
    progress_step("reading the profile");
    struct profile *profile = profile_open(path, request, &failure);
    if (!profile || (has_filter && !filter_stacks(profile, &query->stacks, &failure)))
        die_of(&failure);
    protect_inputs(profile);
    return profile;
}

struct model *build_with_progress(struct profile *profile, struct model_scope scope)
{
    progress_step("adding up calls and time");
    return model_build(profile, scope);
}

struct model *build_for_lookup(struct profile *profile, const struct query *query,
                               struct model_scope scope,
                               bool (*is_found)(const struct model *, void *), void *data)
{
    call_graph_add_uncalled(&profile->graph);
    scope.inlining = INLINED_BUT_STD;
    scope = scope_of(query, scope);
    struct model *model = build_with_progress(profile, scope);
    if (is_found(model, data) || query->has_inlining)
        return model;
    scope.inlining = INLINED_ALL;
    model = build_with_progress(profile, scope);
    is_found(model, data);
    return model;
}

static const char *pager_command(void)
{
    const char *chosen = getenv("PAGER");
    return chosen ? chosen : "command -v less >/dev/null && exec less; exec cat";
}

/* Starts the pager and returns its input, or returns NULL if the user wants no pager. */
static FILE *pager_open(void)
{
    if (!pager_command()[0] || strcmp(pager_command(), "cat") == 0)
        return NULL;
    setenv("LESS", "FRX", 0); /* quit if it fits, pass colour on, and leave the text on screen */
    FILE *pager = popen(pager_command(), "we");
    if (pager) {
        /* The user may leave early, and the terminal is the pager's until then. */
        signal(SIGPIPE, SIG_IGN);
        signal(SIGINT, SIG_IGN);
    }
    return pager;
}

/* Waits until the user leaves it. Ends the program if it could not be run. */
static void pager_close(FILE *pager)
{
    fflush(pager); /* or pclose would report a closed pipe instead of the status */
    int status = pclose(pager);
    if (status > 0 && WIFEXITED(status) &&
        (WEXITSTATUS(status) == STATUS_NOT_EXECUTABLE || WEXITSTATUS(status) == STATUS_NOT_FOUND))
        die("cannot run the pager '%s'; set PAGER to another, or to nothing", pager_command());
}

static size_t terminal_width(void)
{
    enum { NARROWEST = 20 };
    struct winsize size = {0};
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;

    if (width <= 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    return width > 0 ? max_of((size_t)width, NARROWEST) : SIZE_MAX;
}

/* A symbolic link stays, and the file that it leads to is replaced. */
static FILE *open_replacement(const char *path, bool exists)
{
    static char buffer[BUFFER_SIZE];
    static char target[PATH_MAX];

    if (exists && !realpath(path, target))
        return NULL;
    signal(SIGXFSZ, SIG_IGN);
    FILE *stream = replacement_open(&replacement, exists ? target : path, 0666);
    if (stream)
        setvbuf(stream, buffer, _IOFBF, BUFFER_SIZE);
    return stream;
}

/* The number of the open descriptor that `path` names, or -1. */
static int named_descriptor(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    if (!has_prefix(path, "/dev/fd/") && !has_prefix(path, "/proc/self/fd/"))
        return -1;
    char *end = NULL;
    long number = strtol(base_name(path), &end, 10);
    return end != base_name(path) && !*end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

/* Replacing the file behind a descriptor would lose what `>>` meant to keep. */
static FILE *open_path(const char *path)
{
    struct stat status;
    int descriptor = named_descriptor(path);

    if (descriptor >= 0) {
        int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
        return copy < 0 ? NULL : fdopen(copy, "w");
    }
    if (stat(path, &status) != 0)
        return open_replacement(path, false);
    return S_ISREG(status.st_mode) ? open_replacement(path, true) : fopen(path, "we");
}

void refuse_output_over_input(const char *path)
{
    struct failure failure;

    if (!spares_inputs(path, &failure))
        die("%s", failure.message);
}

struct destination destination_open(const char *path)
{
    progress_end();
    refuse_output_over_input(path);
    given_path = path;
    if (!path)
        return (struct destination){stdout, terminal_width(), false};
    FILE *stream = open_path(path);
    if (!stream)
        die("%s: cannot write: %s", path, strerror(errno));
    return (struct destination){stream, SIZE_MAX, false};
}

struct destination destination_open_paged(const char *path, bool is_for_people)
{
    struct destination destination = destination_open(path);
    const char *no_colour = getenv("NO_COLOR");

    if (path || !is_for_people || !is_capable_terminal(STDOUT_FILENO))
        return destination;
    destination.has_colour = !no_colour || !no_colour[0];
    pager = pager_open();
    if (pager)
        destination.stream = pager;
    return destination;
}

static bool close_stream(FILE *stream)
{
    return fflush(stream) == 0 && !ferror(stream) && (stream == stdout || fclose(stream) == 0);
}

void destination_close(const struct destination *destination)
{
    FILE *stream = destination->stream;

    if (stream == pager) {
        pager_close(pager);
        pager = NULL;
        return;
    }
    if (!(replacement.draft ? replacement_close(&replacement, stream) : close_stream(stream)))
        die("%s: cannot write: %s", given_path ? given_path : "standard output", strerror(errno));
}
