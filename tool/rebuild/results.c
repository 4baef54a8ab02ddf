#include "run.h"
#include "tool/package/files.h"
#include "tool/util/json.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/view/text_table.h"

#include <inttypes.h>
#include <stdlib.h>

#define RESULTS_FILE "results.json"

enum { MOST_SHOWN = 8 };

static const char *const result_names[RESULTS] = {
    [NOT_STARTED] = "not started", [BUILT] = "built",   [BUILT_EARLIER] = "built earlier",
    [SKIPPED] = "skipped",         [FAILED] = "failed", [INTERRUPTED] = "interrupted"};

const char *result_text(const struct outcome *outcome)
{
    const char *name = result_names[outcome->result];

    return outcome->reason ? format_string("%s: %s", name, outcome->reason) : name;
}

static void print_first(const struct rebuild *job, const struct table *texts, const char *kind)
{
    EACH (const char *, text, texts)
        if (table_index(texts, text) < MOST_SHOWN)
            print_message("%s: %s", job->name, *text);
    if (texts->count > MOST_SHOWN)
        print_message("%s: %s/" RESULTS_FILE " has all %u %s", job->name,
                      job->options->output_as_given, texts->count, kind);
}

void print_findings(const struct rebuild *job)
{
    const struct outcome *outcome = &job->outcome;
    struct table refused = word_list();
    struct table accepted = word_list();

    EACH (const char *, loss, &outcome->losses)
        if (is_accepted(job->options, *loss))
            add_formatted(&accepted, "lacks %s, which is accepted", *loss);
        else
            add_formatted(&refused, "lacks %s", *loss);
    add_words(&refused, all_words(&accepted));
    print_first(job, &refused, "losses");
    print_first(job, &outcome->differences, "differences");
    EACH (const char *, remark, &outcome->remarks)
        print_message("%s: %s", job->name, *remark);
}

static void write_source(struct json *json, const struct rebuild *job)
{
    const struct outcome *outcome = &job->outcome;

    json_object(json, NULL);
    json_text(json, "source", job->name);
    json_text(json, "version", outcome->version);
    json_text(json, "result", result_names[outcome->result]);
    json_text(json, "reason", outcome->reason);
    json_text(json, "fault", outcome->fault);
    json_text(json, "compared_with", outcome->compared_with);
    json_count(json, "binaries", outcome->binaries);
    json_count(json, "instrumented", outcome->instrumented);
    json_seconds(json, "cpu_seconds", outcome->cpu_ms * 1000000);
    json_texts(json, "packages", &outcome->packages);
    json_texts(json, "losses", &outcome->losses);
    json_texts(json, "differences", &outcome->differences);
    json_texts(json, "remarks", &outcome->remarks);
    json_end(json);
}

static void write_results(FILE *out, const struct run *run)
{
    struct json *json = &(struct json){.out = out};

    json_object(json, NULL);
    json_rows(json, "sources", "\n");
    EACH (const struct rebuild, job, &run->jobs)
        write_source(json, job);
    json_line(json, "\n");
    json_end(json);
    json_end(json);
}

void save_results(struct run *run)
{
    struct text_stream text;
    FILE *out = text_begin(&text);

    write_results(out, run);
    if (!write_text(&run->shared, work_path(&run->shared, RESULTS_FILE), text_end(&text)) &&
        !run->has_failed)
        run_note_failure(run);
    free(text.bytes);
}

static struct text_table *table_of_results(const struct run *run)
{
    struct text_table *table = new_table(
        COLUMNS({"source", TEXTS, 0}, {"version", TEXTS, 2}, {"packages", NUMBERS, 3},
                {"instrumented", NUMBERS, 0}, {"CPU s", NUMBERS, 1}, {"result", TEXTS, 0}));

    EACH (const struct rebuild, job, &run->jobs) {
        const struct outcome *outcome = &job->outcome;
        add_text_cell(table, job->name);
        add_text_cell(table, outcome->version ? outcome->version : "-");
        add_count_cell(table, outcome->packages.count, outcome->packages.count);
        add_cell(table, outcome->binaries ? "%" PRIu64 "/%" PRIu64 : "-", outcome->instrumented,
                 outcome->binaries);
        add_cell(table, outcome->cpu_ms ? "%.1f" : "-", (double)outcome->cpu_ms / 1000);
        add_text_cell(table, result_text(outcome));
    }
    return table;
}

void print_results(const struct destination *destination, const struct run *run, bool as_json)
{
    if (as_json)
        write_results(destination->stream, run);
    else
        print_table(destination, table_of_results(run), 0);
}
