#include "commands.h"
#include "opening.h"
#include "tool/findings/syscalls.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/options.h"
#include "tool/view/interval.h"
#include "tool/view/text_table.h"

#include <inttypes.h>

enum { KIND, FUNCTIONS, SITES, BUILD_ID, PATH };

static const struct column columns[] = {
    {"module", .content = KIND, .is_text = true},
    {"functions", .content = FUNCTIONS},
    {"sites", .content = SITES},
    {"build ID", .content = BUILD_ID, .is_text = true},
    {"path", .content = PATH, .is_text = true},
};

static const struct syntax syntax = {
    .doc =
        "Show what a profile holds: its processes, its sampling, its modules and their build IDs, "
        "and whatever could not be recorded.\v"
        "Example:\n"
        "  arctally info -i arctally.data.old",
};

static uint64_t count_instrumented(const struct description *description)
{
    uint64_t count = 0;
    for (size_t i = 0; i < description->function_count; i++)
        count +=
            description->functions[i].source == i && is_instrumented(&description->functions[i]);
    return count;
}

static const char *cell(const void *rows, size_t row, const struct column *column,
                        char buffer[CELL_SIZE])
{
    static char id[MODULE_ID_TEXT_SIZE + sizeof " (hash)"];
    const struct tally_module *module = table_at(rows, row);
    bool has_counts = (module->flags & MODULE_INSTRUMENTED) && module->description;
    char digits[MODULE_ID_TEXT_SIZE];

    switch (column->content) {
    case KIND:
        return module->flags & MODULE_INSTRUMENTED ? "instrumented" : "plain";
    case FUNCTIONS:
        return has_counts ? format_count(buffer, count_instrumented(module->description)) : "-";
    case SITES:
        return has_counts ? format_count(buffer, module->description->site_count) : "-";
    case BUILD_ID:
        module_id_text(&module->id, digits);
        snprintf(id, sizeof id, "%s%s", digits, module->id.is_hash ? " (hash)" : "");
        return id;
    default:
        return module->path;
    }
}

static void print_format(FILE *out, const struct tally *tally)
{
    struct file_prefix prefix;
    struct failure ignored;
    uint64_t size = 0;

    int fd = open_at(tally->directory, HEADER_FILE, O_RDONLY);
    if (fd >= 0 && read_file_start(fd, FILE_HEADER, &prefix, sizeof prefix, &size, &ignored))
        fprintf(out, "format:     version %" PRIu32 "\n", prefix.version);
    close_file(fd);
}

static void print_start(FILE *out, const struct tally *tally)
{
    uint64_t earliest = UINT64_MAX;
    struct tm local;
    char text[64];

    EACH (const struct tally_module, module, &tally->modules)
        if (module->started_ns)
            earliest = min_of(earliest, module->started_ns);
    time_t seconds = (time_t)(earliest / NS_PER_SECOND);
    if (earliest != UINT64_MAX && localtime_r(&seconds, &local) &&
        strftime(text, sizeof text, "%F %T %z", &local))
        fprintf(out, "started:    %s\n", text);
}

static void print_summary(FILE *out, const struct model *model)
{
    const struct tally *tally = &model->profile->tally;
    const struct total_summary *summary = &tally->summary;

    fputs("profile:    ", out);
    write_printable(out, model->profile->path);
    fputc('\n', out);
    print_format(out, tally);
    print_start(out, tally);
    if (has_snapshots(model->profile))
        fprintf(out, "interval:   %s\n", describe_interval(&model->profile->timeline));
    else
        fprintf(out, "state:      %s\n", tally->live_arenas ? "running" : "finished");
    fprintf(out, "processes:  %" PRIu64 ", of which %" PRIu64 " ended through exit\n",
            summary->processes, summary->exited_processes);
    fprintf(out, "threads:    %" PRIu64 "\n", summary->threads);
    fprintf(out, "calls:      %" PRIu64 "\n", model->whole.of[CALL_COUNT].value);
    if (summary->sample_period_ns)
        fprintf(out,
                "CPU time:   %.3f s, of which %.3f s unsampled\nsamples:    %" PRIu64
                ", %.0f for each second of that\n",
                in_seconds(model->whole.of[SELF_TIME].value), in_seconds(model->unsampled_ns),
                model->whole.of[SELF_TIME].samples,
                percent_of(model->whole.of[SELF_TIME].samples, model->whole.of[SELF_TIME].value) /
                    100 * NS_PER_SECOND);
    else
        fputs("samples:    none; time was not measured\n", out);
    struct syscall_figures syscalls = find_syscalls(model, NULL).sum;
    if (syscalls.calls)
        fprintf(out, "syscalls:   %" PRIu64 ", of which %" PRIu64 " failed\n", syscalls.calls,
                syscalls.errors);
    EACH (const char *const, warning, &model->profile->warnings) {
        fputs("warning:    ", out);
        write_printable(out, *warning);
        fputc('\n', out);
    }
    fputc('\n', out);
}

static int run(int argc, char **argv)
{
    struct query query;
    parse_query(&query, TAKES_FILES | TAKES_RANGE | TAKES_ORIGINS, &syntax, NULL, argc, argv);

    struct profile *profile =
        open_or_die(query.input, &query, (struct profile_request){.needs = NEEDS_STACKS});
    const struct model *model = build_with_progress(profile, (struct model_scope){0});
    const struct table *modules = &profile->tally.modules;
    struct destination destination = destination_open(query.output);
    print_summary(destination.stream, model);
    destination.width = SIZE_MAX; /* a build ID is of no use in part */
    print_table(&destination, columns, COUNT_OF(columns), modules, modules->count, cell);
    destination_close(&destination);
    return 0;
}

const struct command info_command = {"info", "Show what a profile holds", run};
