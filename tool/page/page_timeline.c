#include "page_parts.h"

#include "page_columns.h"
#include "tool/export/thread_stamps.h"
#include "tool/findings/heap.h"
#include "tool/findings/marks.h"
#include "tool/input/time_axis.h"
#include "tool/util/memory.h"
#include "tool/view/slow_views.h"

enum { MOST_COLUMNS = 1000, MOST_TRACKS = 200, MOST_SLOW_CALLS = 100, LEAST_REGION_COLUMNS = 2 };

enum activity { RUNNING, BLOCKED, RUNNABLE, IDLE, ACTIVITIES };

/* The page draws and picks whole columns. Their width is round, so their ends are easy to type. */
struct axis {
    uint64_t start_ns, column_ns, columns;
};

struct track_rank {
    uint64_t rank; /* the lowest matters most */
    uint32_t thread;
};

static struct axis axis_of(const struct profile *profile, const struct table *heap)
{
    const struct stretch_of_time stretch = profile->request.stretch;
    uint64_t end = excess_over(end_of_stamps(&profile->tally), profile->start_ns),
             column = NS_PER_TICK;

    EACH (const struct heap_step, step, heap)
        end = max_of(end, step->time_ns + 1);
    end = stretch.until ? min_of(end, stretch.until) : end;
    uint64_t length = excess_over(end, stretch.since);
    for (unsigned step = 0; length / column >= MOST_COLUMNS; step++)
        column = step % 3 == 1 ? column / 2 * 5 : column * 2;
    return (struct axis){stretch.since / column * column, column,
                         min_of(excess_over(end / column, stretch.since / column), MOST_COLUMNS) +
                             1};
}

static enum activity activity_of(const struct page_rows *page, const struct stamp *stamp)
{
    const struct total_frame *frame = tally_frame(&page->model->profile->tally, stamp->frame);

    if (frame->use != FRAME_OF_WAIT)
        return RUNNING;
    if (tally_cause(&page->model->profile->tally, frame->cause).kind == WAIT_CPU)
        return RUNNABLE;
    uint32_t wait = page->waits ? page->waits->wait_of_frame[stamp->frame] : 0;
    return wait && is_idle(table_at(&page->waits->all, wait - 1)) ? IDLE : BLOCKED;
}

/* For each activity that occurs, the percentage of each column that it fills. */
static void write_activities(struct json *json, const struct page_rows *page, struct axis axis,
                             const struct table *spans)
{
    static const char *const names[ACTIVITIES] = {"running", "blocked", "runnable", "idle"};
    uint64_t filled[ACTIVITIES][MOST_COLUMNS + 1] = {0};
    bool occurs[ACTIVITIES] = {0};

    EACH (const struct stamp_span, span, spans) {
        const enum activity activity = activity_of(page, span->stamp);
        const uint64_t start = excess_over(span->start_ns, axis.start_ns),
                       end = excess_over(span->end_ns, axis.start_ns), width = axis.column_ns;
        occurs[activity] = true;
        for (uint64_t at = start / width; at < axis.columns && at * width < end; at++)
            filled[activity][at] += min_of(end, (at + 1) * width) - max_of(start, at * width);
    }
    json_object(json, "activities");
    for (enum activity activity = 0; activity < ACTIVITIES; activity++) {
        if (!occurs[activity])
            continue;
        json_array(json, names[activity]);
        for (size_t at = 0; at < axis.columns; at++)
            json_count(json, NULL, in_proportion(100, filled[activity][at], axis.column_ns));
        json_end(json);
    }
    json_end(json);
}

static void write_regions(struct json *json, const struct model *model, struct axis axis,
                          const struct table *spans)
{
    const struct table marks = region_marks(model, spans);

    json_array(json, "regions");
    EACH (const struct mark, mark, &marks) {
        if (mark->end_ns - mark->start_ns < LEAST_REGION_COLUMNS * axis.column_ns)
            continue;
        json_object(json, NULL);
        json_text(json, "name", mark->name);
        json_count(json, "start", ticks_in(mark->start_ns));
        json_count(json, "end", ticks_in(mark->end_ns));
        json_end(json);
    }
    json_end(json);
}

/* By thread, whether it gets a track. Those that ran longest do. */
static bool *choose_tracks(const struct page_rows *page, const struct table *threads,
                           struct zone *scratch)
{
    bool *has_track = allocate_in(scratch, threads->count, sizeof *has_track);
    struct table ranks = LIST(scratch, struct track_rank);

    EACH (const struct stamped_thread, thread, threads) {
        uint64_t ran_ns = 0;
        EACH (const struct stamp, stamp, &thread->stamps)
            ran_ns += activity_of(page, stamp) == RUNNING ? stamp->nanoseconds : 0;
        add_record(&ranks, &(struct track_rank){~ran_ns, table_index(threads, thread)});
    }
    table_sort(&ranks);
    EACH (const struct track_rank, rank, &ranks)
        has_track[rank->thread] = table_index(&ranks, rank) < MOST_TRACKS;
    return has_track;
}

static void write_tracks(struct json *json, struct page_rows *page, struct axis axis,
                         const struct table *threads)
{
    const struct profile *profile = page->model->profile;
    struct zone scratch = {0};
    const bool *has_track = choose_tracks(page, threads, &scratch);

    json_count(json, "threads", threads->count);
    json_array(json, "tracks");
    EACH (const struct stamped_thread, thread, threads) {
        if (!has_track[table_index(threads, thread)])
            continue;
        const struct table spans = lay_out_stamps(&scratch, &thread->stamps, profile->start_ns);
        json_object(json, NULL);
        json_count(json, "thread", table_index(threads, thread));
        json_count(json, "tid", thread->key.tid);
        json_text(json, "name", stamped_thread_name(thread));
        json_count(json, "origin",
                   page_origin_of(page, table_index(&profile->tally.threads, thread->row)));
        write_activities(json, page, axis, &spans);
        write_regions(json, page->model, axis, &spans);
        json_end(json);
    }
    json_end(json);
    zone_release(&scratch);
}

static void write_slow_calls(struct json *json, struct page_rows *page,
                             struct page_functions *functions, const struct table *calls,
                             const struct table *threads)
{
    const struct model *model = page->model;

    json_text(json, "slowAnswer",
              calls->count ? slow_answer(&(struct slow_report){model, .leaders = *calls}) : "");
    json_array(json, "slowCalls");
    EACH (const struct single_call *const, entry, calls) {
        const struct single_call *call = *entry;
        const struct thread_key key =
            thread_key_of(&model->profile->tally, call->thread, call->tid);
        const struct stamped_thread *thread = table_find(threads, &key);
        const bool waits = time_of_call(call, SEEN_BLOCKED) > time_of_call(call, SEEN_RUNNING);
        json_object(json, NULL);
        json_count(json, "fn", page_function_number(functions, model, call->function));
        json_count(json, "thread", thread ? table_index(threads, thread) : NO_INDEX);
        json_count(json, "tid", call->tid);
        json_count(json, "origin", page_origin_of(page, call->thread));
        json_count(json, "start", ticks_in(excess_over(call->start_ns, model->profile->start_ns)));
        json_count(json, "elapsed", call->elapsed_ns);
        json_count(json, "usual", call->usual_ns);
        json_count(json, "calls", call->peer_count);
        json_text(json, "metric", metric_name(waits ? SELF_WAIT : SELF_TIME));
        json_end(json);
    }
    json_end(json);
}

static void write_heap(struct json *json, const struct model *model, const struct table *curve)
{
    static const struct field steps[] = {
        RELATIVE_FIELD(heap_step, time_ns), FIELD(heap_step, bytes), {0}};
    uint64_t peak_ns = 0;

    write_columns(json, "heap", curve, steps);
    if (find_peak_time(model, &peak_ns))
        json_count(json, "peakTime", ticks_in(peak_ns));
}

void write_page_timeline(struct json *json, struct page_rows *page,
                         struct page_functions *functions)
{
    const struct model *model = page->model;

    if (has_snapshots(model->profile))
        return;
    const struct table threads = stamps_by_thread(model), heap = heap_curve(model);
    if (!threads.count && !heap.count)
        return;
    const struct axis axis = axis_of(model->profile, &heap);
    struct table slow_calls = listed_slow_calls(model);

    slow_calls.count = min_of(slow_calls.count, MOST_SLOW_CALLS);
    json_object(json, "timeline");
    json_count(json, "start", ticks_in(axis.start_ns));
    json_count(json, "column", ticks_in(axis.column_ns));
    json_count(json, "columns", axis.columns);
    write_tracks(json, page, axis, &threads);
    write_slow_calls(json, page, functions, &slow_calls, &threads);
    write_heap(json, model, &heap);
    write_page_stamps(json, page, &slow_calls);
    json_end(json);
}
