/* Slices are pairs of events. Perfetto keeps the order of those that have the same time, and could
   not tell how whole slices of the same extent are nested. */
#include "viewers.h"

#include "tool/util/memory.h"

#include <inttypes.h>

static const struct {
    const char *category, *heading;
} mark_words[MARK_KINDS] = {
    [MARK_REGION] = {"region", "regions"},
    [MARK_SLOW_CALL] = {"slow call", "slow calls"},
};

struct event_writer {
    struct json *json;
    const struct tracks *tracks;
    const struct track *track;
    uint32_t open_stack; /* or NO_INDEX */
    uint32_t *entered;   /* room for the deepest stack */
};

/* The caller ends the object. */
static void start_event(const struct event_writer *writer, const char *phase, const char *name,
                        uint64_t time_ns)
{
    json_object(writer->json, NULL);
    json_text(writer->json, "ph", phase);
    fprintf(json_value(writer->json, "ts"), "%" PRIu64 ".%03" PRIu64, time_ns / 1000,
            time_ns % 1000);
    json_count(writer->json, "pid", writer->track->pid);
    json_count(writer->json, "tid", writer->track->tid);
    if (name)
        json_text(writer->json, "name", name);
}

static void write_name(const struct event_writer *writer, const char *event, const char *name)
{
    start_event(writer, "M", event, 0);
    json_object(writer->json, "args");
    json_text(writer->json, "name", name);
    json_end(writer->json);
    json_end(writer->json);
}

static struct shown_stack stack_at(const struct event_writer *writer, uint32_t index)
{
    return index == NO_INDEX ? (struct shown_stack){.parent = NO_INDEX}
                             : *(struct shown_stack *)table_at(&writer->tracks->stacks, index);
}

/* Ends and begins slices until those of `stack`, which may be NO_INDEX, are the open ones. */
static void move_to(struct event_writer *writer, uint32_t stack, uint64_t time_ns)
{
    size_t count = 0;

    for (uint32_t from = writer->open_stack, to = stack; from != to;)
        if (stack_at(writer, from).depth >= stack_at(writer, to).depth) {
            start_event(writer, "E", NULL, time_ns);
            json_end(writer->json);
            from = stack_at(writer, from).parent;
        } else {
            writer->entered[count++] = stack_at(writer, to).step;
            to = stack_at(writer, to).parent;
        }
    while (count-- > 0) {
        const struct step *step = table_at(&writer->tracks->steps, writer->entered[count]);
        start_event(writer, "B", step->name, time_ns);
        if (step->is_wait)
            json_text(writer->json, "cat", "wait");
        json_end(writer->json);
    }
    writer->open_stack = stack;
}

static void write_stacks(struct event_writer *writer)
{
    uint64_t now = 0;

    EACH (const struct stamp_span, span, &writer->track->spans) {
        if (span->start_ns > now)
            move_to(writer, NO_INDEX, now);
        move_to(writer, stack_of_span(writer->tracks, span), span->start_ns);
        now = span->end_ns;
    }
    move_to(writer, NO_INDEX, now);
}

static void write_mark_event(const struct event_writer *writer, enum mark_kind kind,
                             const struct mark *mark, bool is_start)
{
    struct json *json = writer->json;

    start_event(writer, is_start ? "b" : "e", mark->name, is_start ? mark->start_ns : mark->end_ns);
    json_text(json, "cat", mark_words[kind].category);
    json_object(json, "id2");
    fprintf(json_value(json, "local"), "\"0x%" PRIx64 "\"", writer->track->tid * MARK_KINDS + kind);
    json_end(json);
    if (is_start && mark->call) {
        json_object(json, "args");
        write_call_figures(json, mark->call);
        json_end(json);
    }
    json_end(json);
}

/* Marks do not nest with stacks, so they get a track of their own. Such a track takes the name of
   its outermost slice, which is therefore a heading that names the thread. */
static void write_marks(const struct event_writer *writer, enum mark_kind kind)
{
    const struct track *track = writer->track;
    const struct table *marks = &track->marks[kind];
    struct mark *open = allocate_in(marks->zone, marks->count + 1, sizeof *open);
    size_t count = 1;

    open[0] = (struct mark){.start_ns = UINT64_MAX,
                            .name = format_in(marks->zone, "%s %" PRIu64 ": %s", track->name,
                                              track->tid, mark_words[kind].heading)};
    EACH (const struct mark, mark, marks) {
        open[0].start_ns = min_of(open[0].start_ns, mark->start_ns);
        open[0].end_ns = max_of(open[0].end_ns, mark->end_ns);
    }
    write_mark_event(writer, kind, open, true);
    EACH (const struct mark, mark, marks) {
        /* The ends of calls are estimates, so they can overlap. One that is mostly after another
           cuts that short, and one that is mostly inside is cut to fit. */
        for (; count > 1 &&
               open[count - 1].end_ns <= mark->start_ns + (mark->end_ns - mark->start_ns) / 2;
             count--) {
            open[count - 1].end_ns = min_of(open[count - 1].end_ns, mark->start_ns);
            write_mark_event(writer, kind, &open[count - 1], false);
        }
        open[count] = *mark;
        open[count].end_ns = min_of(mark->end_ns, open[count - 1].end_ns);
        write_mark_event(writer, kind, &open[count++], true);
    }
    while (count-- > 0)
        write_mark_event(writer, kind, &open[count], false);
}

void write_trace_events(struct json *json, const struct tracks *tracks)
{
    struct event_writer writer = {
        json, tracks, NULL, NO_INDEX,
        allocate_in(tracks->all.zone, tracks->stacks.count, sizeof(uint32_t))};

    json_rows(json, "traceEvents", "\n");
    EACH (const struct track, track, &tracks->all) {
        writer.track = track;
        write_name(&writer, "process_name", track->process_name);
        write_name(&writer, "thread_name", track->name);
        write_stacks(&writer);
        for (enum mark_kind kind = 0; kind < MARK_KINDS; kind++)
            if (track->marks[kind].count)
                write_marks(&writer, kind);
    }
    json_end(json);
}
