#include "commands.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/findings/syscalls.h"
#include "tool/input/time_axis.h"
#include "tool/util/memory.h"
#include "tool/view/text_table.h"

#include <inttypes.h>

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

static struct text_table *table_of_modules(const struct tally *tally)
{
    struct text_table *table =
        new_table(COLUMNS({"module", TEXTS, 0}, {"functions", NUMBERS, 0}, {"sites", NUMBERS, 0},
                          {"build ID", TEXTS, 0}, {"path", TEXTS, 0}));
    char id[MODULE_ID_TEXT_SIZE];

    EACH (const struct tally_module, module, &tally->modules) {
        const struct description *counted =
            module->flags & MODULE_INSTRUMENTED ? module->description : NULL;
        module_id_text(&module->id, id);
        add_text_cell(table, module->flags & MODULE_INSTRUMENTED ? "instrumented" : "plain");
        add_count_cell(table, counted ? count_instrumented(counted) : 0, counted);
        add_count_cell(table, counted ? counted->site_count : 0, counted);
        add_cell(table, "%s%s", id, module->id.is_hash ? " (hash)" : "");
        add_text_cell(table, module->path);
    }
    return table;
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
    time_t seconds = (time_t)(start_of_run(tally) / NS_PER_SECOND);
    struct tm local;
    char text[64];

    if (seconds && localtime_r(&seconds, &local) && strftime(text, sizeof text, "%F %T %z", &local))
        fprintf(out, "started:    %s\n", text);
}

static void print_summary(const struct destination *destination, const struct model *model)
{
    FILE *out = destination->stream;
    const struct tally *tally = &model->profile->tally;
    const struct total_summary *summary = &tally->summary;

    print_formatted(destination, "profile:    %s", model->profile->path);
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
    EACH (const char *const, warning, &model->profile->warnings)
        print_formatted(destination, "warning:    %s", *warning);
    fputc('\n', out);
}

static int run(int argc, char **argv)
{
    struct query query;
    parse_query(&query, TAKES_FILES | TAKES_RANGE | TAKES_ORIGINS, &syntax, argc, argv);

    struct profile *profile =
        open_or_die(query.input, &query, (struct profile_request){.needs = NEEDS_STACKS});
    const struct model *model = build_with_progress(profile, (struct model_scope){0});
    struct destination destination = destination_open(query.output);
    destination.width = SIZE_MAX; /* a build ID is of no use in part */
    print_summary(&destination, model);
    print_table(&destination, table_of_modules(&profile->tally), 0);
    destination_close(&destination);
    return 0;
}

const struct command info_command = {"info", "Show what a profile holds", run};
