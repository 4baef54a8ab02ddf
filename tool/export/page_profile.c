#include "page_profile.h"

#include "page_rows.h"
#include "tool/input/threads.h"
#include "tool/model/notes.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/view/interval.h"
#include "tool/view/json_fields.h"
#include "tool/view/wait_views.h"

#include <inttypes.h>
#include <string.h>

struct field {
    const char *key;
    size_t offset, size;
    bool is_relative; /* to the one before, which compresses better; its key then starts with + */
};

#define FIELD(type, name)                                                                          \
    {                                                                                              \
#name, offsetof(struct type, name), sizeof((struct type *)0)->name, false                  \
    }
#define RELATIVE_FIELD(type, name)                                                                 \
    {                                                                                              \
        "+" #name, offsetof(struct type, name), sizeof((struct type *)0)->name, true               \
    }

/* As an object with an array for each field. The list of fields ends with a NULL key. */
static void write_columns(FILE *out, const char *key, const struct table *table,
                          const struct field *fields)
{
    fprintf(out, ",\"%s\":{", key);
    for (const struct field *field = fields; field->key; field++) {
        uint64_t last = 0;
        fprintf(out, "%s\"%s\":[", field == fields ? "" : ",", field->key);
        for (size_t i = 0; i < table->count; i++) {
            uint64_t value = 0;
            memcpy(&value, (char *)table_at(table, i) + field->offset, field->size);
            if (i > 0)
                putc_unlocked(',', out);
            if (value < last)
                putc_unlocked('-', out);
            write_count(out, distance_between(value, last));
            last = field->is_relative ? value : 0;
        }
        fputc(']', out);
    }
    fputc('}', out);
}

static void write_tables(FILE *out, const struct page_rows *page)
{
    static const char *const keys[PAGE_METRICS] = {"time",         "wait", "calls",
                                                   "instructions", "cpus", "flatTotals"};
    static const struct field nodes[] = {RELATIVE_FIELD(page_node, parent),
                                         FIELD(page_node, function),
                                         FIELD(page_node, line),
                                         FIELD(page_node, is_inlined),
                                         {0}};
    static const struct field arcs[] = {RELATIVE_FIELD(page_arc, caller),
                                        FIELD(page_arc, callee),
                                        RELATIVE_FIELD(page_arc, line),
                                        {0}};
    static const struct field lines[] = {RELATIVE_FIELD(page_line, function),
                                         RELATIVE_FIELD(page_line, line),
                                         FIELD(page_line, executions),
                                         {0}};
    static const struct field rows[] = {
        RELATIVE_FIELD(page_row, origin), RELATIVE_FIELD(page_row, subject),
        FIELD(page_row, value),           FIELD(page_row, samples),
        FIELD(page_row, cause),           {0}};

    write_columns(out, "nodes", &page->nodes, nodes);
    write_columns(out, "arcs", &page->arcs, arcs);
    write_columns(out, "lines", &page->lines, lines);
    for (size_t i = 0; i < PAGE_METRICS; i++)
        write_columns(out, keys[i], &page->rows[i], rows);
}

static void write_origins(FILE *out, const struct profile *profile, const struct table *origins)
{
    const struct tally *tally = &profile->tally;
    bool with_host = has_several_hosts(tally),
         has_threads = keeps_label(profile, LABEL_THREAD) && !profile->is_flat;

    fputs(",\"origins\":[", out);
    EACH (const struct page_origin, origin, origins) {
        const struct total_thread *thread = origin->thread;
        fprintf(out, "%s{\"span\":%" PRIu32, origin == origins->records ? "" : ",", origin->span);
        write_json_text(out, "thread", has_threads ? thread_title(tally, thread, with_host) : "");
        write_json_text(out, "process", has_threads ? process_title(tally, thread, with_host) : "");
        write_json_text(out, "region", region_name(tally_region(tally, thread)));
        write_json_text(out, "rank",
                        thread->rank ? format_string("%" PRIu32, thread->rank - 1) : "");
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_spans(FILE *out, const struct profile *profile, size_t stride)
{
    const struct snapshot *snapshots = profile->timeline.snapshots.records;
    const size_t count =
        keeps_label(profile, LABEL_SNAPSHOT) ? profile->timeline.snapshots.count : 0;

    fputs(",\"spans\":[", out);
    for (size_t first = 0, end = 1; first < count; first = end, end = min_of(end + stride, count)) {
        uint64_t elapsed = 0;
        bool starts_afresh = false;
        for (size_t i = first; i < end; i++) {
            elapsed += snapshots[i].elapsed_ns;
            starts_afresh |= snapshots[i].starts_afresh;
        }
        fprintf(out,
                "%s{\"first\":%" PRIu64 ",\"last\":%" PRIu64 ",\"time\":%" PRIu64
                ",\"elapsed\":%" PRIu64 ",\"startsAfresh\":%s}",
                first ? "," : "", snapshots[first].number, snapshots[end - 1].number,
                snapshots[end - 1].time_ns, elapsed, starts_afresh ? "true" : "false");
    }
    fputc(']', out);
}

static void write_causes(FILE *out, const struct model *model)
{
    const struct tally *tally = &model->profile->tally;

    fputs(",\"causes\":[", out);
    EACH (const struct total_cause, row, &tally->causes) {
        struct cause cause = tally_cause(tally, row->id);
        fprintf(out, "%s{\"kind\":\"%s\"", row == tally->causes.records ? "" : ",",
                wait_kind_name(cause.kind));
        write_json_text(out, "object", cause.object);
        write_json_text(out, "holder", cause.is_holder ? holder_state_text(cause) : "");
        fputc('}', out);
    }
    fputc(']', out);
    bool *everything = memset(allocate_in(model_zone(model), model->function_count, sizeof(bool)),
                              true, model->function_count);
    write_json_text(out, "answer",
                    tally->causes.count ? wait_answer(find_waits(model, everything, true)) : "");
}

void write_page_profile(FILE *out, const struct model *model, struct page_functions *functions)
{
    const struct profile *profile = model->profile;
    struct page_rows page = collect_page_rows(model, functions);
    struct table notes = model_notes(model);

    fprintf(out, "{\"isRunning\":%s,\"isFlat\":%s", profile->tally.live_arenas ? "true" : "false",
            profile->is_flat ? "true" : "false");
    write_json_text(out, "path", profile->path);
    write_json_text(out, "interval",
                    has_snapshots(profile) ? describe_interval(&profile->timeline) : "");
    write_json_count(out, "processes", profile->tally.summary.processes);
    write_json_count(out, "threads", profile->tally.summary.threads);
    write_json_warnings(out, profile);
    write_json_texts(out, "notes", &notes);
    write_origins(out, profile, &page.origins);
    write_spans(out, profile, page.snapshots_in_span);
    write_causes(out, model);
    write_tables(out, &page);
    fputc('}', out);
}
