#include "page_parts.h"

#include "page_columns.h"
#include "tool/input/threads.h"
#include "tool/model/notes.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/view/heap_views.h"
#include "tool/view/text_table.h"
#include "tool/view/wait_views.h"

#include <inttypes.h>
#include <string.h>

/* The page has the metrics of `later`, which is the only model unless it compares two. */
static void write_tables(struct json *json, const struct page_rows *page, const struct model *later)
{
    static const struct field nodes[] = {
        RELATIVE_FIELD(page_node, parent), FIELD(page_node, function),  FIELD(page_node, line),
        FIELD(page_node, is_inlined),      FIELD(page_node, estimates), {0}};
    static const struct field arcs[] = {RELATIVE_FIELD(page_arc, caller),
                                        FIELD(page_arc, callee),
                                        RELATIVE_FIELD(page_arc, line),
                                        {0}};
    static const struct field lines[] = {RELATIVE_FIELD(page_line, function),
                                         RELATIVE_FIELD(page_line, line),
                                         FIELD(page_line, executions),
                                         {0}};
    /* Only waits have the first, and only figures with owners the second. */
    static const struct field rows[] = {FIELD(page_row, cause),
                                        FIELD(page_row, owner),
                                        RELATIVE_FIELD(page_row, origin),
                                        RELATIVE_FIELD(page_row, subject),
                                        FIELD(page_row, value),
                                        FIELD(page_row, samples),
                                        {0}};
    const struct field *plain_rows = rows + 2;
    static const struct field stack_rows[] = {RELATIVE_FIELD(page_stack_row, origin),
                                              RELATIVE_FIELD(page_stack_row, subject),
                                              FIELD(page_stack_row, value),
                                              FIELD(page_stack_row, estimates),
                                              {0}};

    write_columns(json, "nodes", &page->nodes, nodes);
    write_columns(json, "arcs", &page->arcs, arcs);
    write_columns(json, "lines", &page->lines, lines);
    write_columns(json, "cpus", &page->rows[PAGE_CPUS], plain_rows);
    write_columns(json, "statedTotals", &page->rows[PAGE_STATED_TOTALS], plain_rows);
    write_columns(json, "executions", &page->rows[PAGE_EXECUTIONS], plain_rows);
    json_object(json, "stacks");
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (!has_counted_stacks(figure))
            continue;
        json_object(json, metric_name(figure));
        write_columns(json, "whole", &page->stacks[figure].whole, stack_rows);
        write_columns(json, "byOrigin", &page->stacks[figure].by_origin, stack_rows);
        json_end(json);
    }
    json_end(json);
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_page_metric(later, figure))
            write_columns(json, metric_name(figure), &page->rows[figure],
                          figure == SELF_WAIT  ? rows
                          : has_owners(figure) ? rows + 1
                                               : plain_rows);
}

/* The page parts a path at its arrows, so one within a name gets a no-break space. */
static const char *page_region_name(const char *path)
{
    for (const char *arrow = NULL; (arrow = strstr(path, " >"));)
        path = format_string("%.*s\u00a0%s", (int)(arrow - path), path, arrow + 1);
    return region_name(path);
}

static void write_origins(struct json *json, const struct profile *profile,
                          const struct table *origins)
{
    const struct tally *tally = &profile->tally;
    bool with_host = has_several_hosts(tally), has_threads = keeps_label(profile, LABEL_THREAD);

    json_array(json, "origins");
    EACH (const struct page_origin, origin, origins) {
        const struct total_thread *thread = origin->thread;
        json_object(json, NULL);
        json_count(json, "span", origin->span);
        json_text(json, "thread", has_threads ? thread_title(tally, thread, with_host) : "");
        json_text(json, "process", has_threads ? process_title(tally, thread, with_host) : "");
        json_text(json, "region", page_region_name(tally_region(tally, thread)));
        json_text(json, "rank", thread->rank ? format_string("%" PRIu32, thread->rank - 1) : "");
        json_end(json);
    }
    json_end(json);
}

static void write_spans(struct json *json, const struct profile *profile, size_t stride)
{
    const struct snapshot *snapshots = profile->timeline.snapshots.records;
    const size_t count =
        keeps_label(profile, LABEL_SNAPSHOT) ? profile->timeline.snapshots.count : 0;

    json_array(json, "spans");
    for (size_t first = 0, end = 1; first < count; first = end, end = min_of(end + stride, count)) {
        uint64_t elapsed = 0;
        bool starts_afresh = false, was_paused = false;
        for (size_t i = first; i < end; i++) {
            elapsed += snapshots[i].elapsed_ns;
            starts_afresh |= snapshots[i].starts_afresh;
            was_paused |= snapshots[i].was_paused;
        }
        json_object(json, NULL);
        json_count(json, "from",
                   first ? snapshots[first - 1].number : profile->timeline.range.from);
        json_count(json, "first", snapshots[first].number);
        json_count(json, "last", snapshots[end - 1].number);
        json_count(json, "time", snapshots[end - 1].time_ns);
        json_count(json, "elapsed", elapsed);
        json_bool(json, "startsAfresh", starts_afresh);
        json_bool(json, "wasPaused", was_paused);
        json_end(json);
    }
    json_end(json);
}

/* Which waits are idle, and which one leads, is decided here and not in the page. */
static void write_waits(struct json *json, const struct tally *tally, const struct page_rows *page)
{
    const struct waits *waits = page->waits;

    json_array(json, "causes");
    EACH (const struct page_cause, row, &page->causes) {
        struct cause cause = tally_cause(tally, row->id);
        json_object(json, NULL);
        json_text(json, "kind", wait_kind_name(cause.kind));
        json_text(json, "object", cause.object);
        json_text(json, "holder", cause.is_holder ? holder_state_text(cause) : "");
        json_bool(json, "isBlocked", !cause.is_holder && cause.kind != WAIT_CPU);
        json_count(json, "order", row->wait);
        json_bool(json, "isIdle",
                  waits && row->wait && is_idle(table_at(&waits->all, row->wait - 1)));
        json_end(json);
    }
    json_end(json);
    json_bool(json, "hasLeadingWait", waits && leading_wait(waits));
    json_bool(json, "isHeldUp", waits && is_held_up(waits));
}

static const char *describe_heap(const struct model *model)
{
    if (!is_measured(&model->whole, SELF_ALLOCATIONS))
        return "";
    return heap_answer(&(struct heap_report){
        model, .lines = allocating_lines(model, all_selected(model), SELF_PEAK)});
}

/* Lists the options that have left out a part of the run. */
static void write_scope(struct json *json, const struct profile *profile)
{
    const struct selection *selection = profile->request.selection;
    const struct stretch_of_time stretch = profile->request.stretch;

    json_array(json, "scope");
    if (selection) {
        EACH (const uint64_t, rank, &selection->ranks)
            json_text(json, NULL, format_string("rank %" PRIu64, *rank - 1));
        EACH (const char *const, region, &selection->regions)
            json_text(json, NULL, format_string("region %s", *region));
        EACH (const struct thread_choice, thread, &selection->threads)
            json_text(json, NULL, format_string("thread %s", thread->pattern));
    }
    if (stretch.since)
        json_text(json, NULL, format_string("since %g s", in_seconds(stretch.since)));
    if (stretch.until)
        json_text(json, NULL, format_string("until %g s", in_seconds(stretch.until)));
    if (profile->dropped_copies)
        json_text(json, NULL, "the stacks that --focus and --ignore keep");
    json_end(json);
}

/* A plot would show such an interval as a fall in the load. */
static void warn_of_partial_intervals(struct profile *profile)
{
    const struct snapshot *first = NULL;
    size_t count = 0;

    EACH (const struct snapshot, snapshot, &profile->timeline.snapshots)
        if ((snapshot->starts_afresh || snapshot->was_paused) && !count++)
            first = snapshot;
    if (first)
        profile_warn(profile,
                     "intervals that are partial, since profiling was reset or off in them: %zu; "
                     "the first ends at snapshot %" PRIu64,
                     count, first->number);
}

/* Returns its waits, or NULL if it has none. */
static const struct waits *write_profile(struct json *json, const char *key,
                                         const struct model *model,
                                         const struct export_request *request,
                                         struct page_functions *functions)
{
    struct profile *profile = model->profile;
    struct page_rows page = collect_page_rows(model, functions);
    struct table notes = model_notes(model);

    warn_of_partial_intervals(profile);
    json_object(json, key);
    json_bool(json, "isRunning", profile->tally.live_arenas > 0);
    json_bool(json, "hasStacks", profile->has_stacks);
    json_bool(json, "hasPartOfTime", has_part_of_time(profile));
    json_text(json, "path", profile->path);
    json_text(json, "interval",
              has_snapshots(profile) ? describe_interval(&profile->timeline) : "");
    json_count(json, "processes", profile->tally.summary.processes);
    json_count(json, "threads", profile->tally.summary.threads);
    json_texts(json, "warnings", &profile->warnings);
    json_texts(json, "notes", &notes);
    write_scope(json, profile);
    if (!request->diff)
        write_page_timeline(json, &page, functions);
    write_origins(json, profile, &page.origins);
    write_spans(json, profile, page.snapshots_in_span);
    write_waits(json, &profile->tally, &page);
    write_tables(json, &page, request->model);
    json_end(json);
    return page.waits;
}

void write_page_profiles(struct json *json, const struct export_request *request,
                         struct page_functions *functions)
{
    const struct diff *diff = request->diff;
    const struct waits *after = write_profile(json, "profile", request->model, request, functions);
    const struct waits *before =
        diff ? write_profile(json, "before", diff->models[BEFORE], request, functions) : NULL;

    json_text(json, "waitAnswer",
              after && before  ? wait_change_answer(before, after)
              : after && !diff ? wait_answer(after)
                               : "");
    json_text(json, "heapAnswer", diff ? "" : describe_heap(request->model));
}
