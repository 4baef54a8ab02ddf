#include "slow_views.h"

#include "text_table.h"
#include "tool/input/threads.h"
#include "tool/util/memory.h"
#include "wait_views.h"

#include <inttypes.h>

enum { USUAL_LIMIT = 20 };
/* Every call that lasts for so many periods has been seen twice. */
enum { SURE_SAMPLES = 3 };

static const char *duration_text(uint64_t nanoseconds)
{
    char buffer[CELL_SIZE];
    return format_string("%s", format_duration(buffer, (double)nanoseconds));
}

static uint64_t start_of(const struct model *model, const struct single_call *call)
{
    return excess_over(call->start_ns, model->profile->start_ns);
}

static bool is_unfinished(const struct model *model, const struct single_call *call)
{
    bool is_open = model->profile->tally.live_arenas;

    for (unsigned way = 0; way < WAYS_SEEN; way++)
        is_open &= !call->records[way] || (call->records[way]->flags & CALL_IS_OPEN);
    return is_open;
}

static const char *cpu_wait_text(const struct model *model, const struct single_call *call)
{
    const struct table waits = cpu_waits_in(call, model_zone(model));
    uint64_t sum = 0;

    EACH (const struct stamp, wait, &waits)
        sum += wait->nanoseconds;
    return sum ? format_string("; it waited %s for a CPU", duration_text(sum)) : "";
}

static const char *part_text(const struct model *model, const struct single_call *call)
{
    struct call_part part = main_part_of(model, call);
    struct cause cause = tally_cause(&model->profile->tally, part.cause);
    uint64_t seen = time_of_call(call, SEEN_RUNNING) + time_of_call(call, SEEN_BLOCKED);
    /* Without waits on record, the rest is most likely time in which the thread was blocked. */
    bool is_mostly_seen = seen >= call->elapsed_ns / 2;
    const char *place = part.node == NO_INDEX
                            ? "its own code"
                            : short_name(model, function_of_node(model, part.node));

    return format_string(
        "%.0f%% of %s %s%sin %s%s", percent_of(part.nanoseconds, seen),
        is_mostly_seen ? "it" : format_string("the %s that it was seen", duration_text(seen)),
        part.cause ? wait_state_text(cause.kind, cause.object) : "", part.cause ? ", " : "", place,
        is_mostly_seen ? "" : cpu_wait_text(model, call));
}

const char *slow_answer(const struct slow_report *report)
{
    const struct model *model = report->model;

    if (!report->leaders.count)
        return format_string("No call stands out from its function's usual ones. Only calls that "
                             "last for two samples are seen%s.",
                             model->whole.is_counted[SELF_WAIT]
                                 ? ""
                                 : ", and those that block need 'arctally record --wall'");
    const struct single_call *call = *(const struct single_call **)report->leaders.records;
    return format_string("1 of %" PRIu64 " calls of %s %s %s, %s.", call->peer_count,
                         short_name(model, &model->functions[call->function]),
                         is_unfinished(model, call) ? "has so far taken" : "took",
                         duration_text(call->elapsed_ns), part_text(model, call));
}

static void add_row(struct text_table *table, const struct model *model,
                    const struct single_call *call)
{
    const struct total_thread *thread = table_at(&model->profile->tally.threads, call->thread);

    add_duration_cell(table, (double)call->elapsed_ns, true);
    add_duration_cell(table, (double)time_of_call(call, SEEN_RUNNING), call->records[SEEN_RUNNING]);
    add_cell(table, "%.3f", in_seconds(start_of(model, call)));
    add_duration_cell(table, (double)call->usual_ns, call->usual_ns);
    add_count_cell(table, call->peer_count, true);
    add_cell(table, "%s%s%" PRIu32, is_several_threads(thread) ? "" : thread->name,
             is_several_threads(thread) ? "" : " ", call->tid);
    add_cell(table, "%s: %s", short_name(model, &model->functions[call->function]),
             part_text(model, call));
}

void print_slow_calls(const struct destination *destination, const struct slow_report *report)
{
    size_t shown =
        min_of(report->leaders.count, report->limit == SIZE_MAX ? USUAL_LIMIT : report->limit);

    print_wrapped(destination, slow_answer(report));
    if (!report->leaders.count)
        return;
    struct text_table *table =
        new_table(COLUMNS({"elapsed", NUMBERS, 0}, {"CPU", NUMBERS, 1}, {"start s", NUMBERS, 0},
                          {"usual", NUMBERS, 3}, {"calls", NUMBERS, 4}, {"thread", TEXTS, 2},
                          {"function, and where the time went", TEXTS, 0}));
    for (size_t i = 0; i < shown; i++)
        add_row(table, report->model, *(const struct single_call **)table_at(&report->leaders, i));
    print_line(destination, "");
    print_table(destination, table, report->leaders.count - shown);
}

void write_slow_calls_json(struct json *json, const struct slow_report *report, const uint32_t *ids)
{
    const struct model *model = report->model;
    size_t left = report->limit;

    json_section(json, "slow_calls");
    EACH (const struct single_call, call, &report->calls) {
        if (!call->is_listed || ids[call->function] == NO_INDEX || !left)
            continue;
        struct call_part part = main_part_of(model, call);
        struct cause cause = tally_cause(&model->profile->tally, part.cause);
        left--;
        json_object(json, NULL);
        json_count(json, "function", ids[call->function]);
        json_count(json, "tid", call->tid);
        json_seconds(json, "start_seconds", start_of(model, call));
        json_seconds(json, "seconds", call->elapsed_ns);
        json_seconds(json, "cpu_seconds", time_of_call(call, SEEN_RUNNING));
        if (model->whole.is_counted[SELF_WAIT])
            json_seconds(json, "wait_seconds", time_of_call(call, SEEN_BLOCKED));
        json_seconds(json, "usual_seconds", call->usual_ns);
        json_bool(json, "stands_out", call->stands_out);
        json_object(json, "mostly");
        json_text(json, "function",
                  model
                      ->functions[part.node == NO_INDEX ? call->function
                                                        : model->nodes[part.node].function]
                      .name);
        json_seconds(json, "seconds", part.nanoseconds);
        if (part.cause) {
            json_text(json, "kind", wait_kind_name(cause.kind));
            json_text(json, "object", cause.object);
        }
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

void print_longest_calls(const struct destination *destination, const struct model *model,
                         const struct table *calls, uint32_t function)
{
    /* Each is the call that one in so many is longer than. */
    static const struct {
        const char *name;
        uint64_t one_in;
    } percentiles[] = {
        {"p99.99", 10000}, {"p99.9", 1000}, {"p99", 100}, {"p90", 10}, {"median", 2}};
    const char *line = NULL;
    uint64_t longer = 0;

    EACH (const struct single_call, call, calls) {
        if (call->function != function)
            continue;
        uint32_t samples = 0;
        for (unsigned way = 0; way < WAYS_SEEN; way++)
            samples += call->records[way] ? call->records[way]->samples : 0;
        if (!line)
            line = format_string("longest call %s, at %.3f s", duration_text(call->elapsed_ns),
                                 in_seconds(start_of(model, call)));
        for (size_t i = 0; i < COUNT_OF(percentiles); i++)
            if (longer && !has_part_of_time(model->profile) && longer < LONGEST_CALLS_KEPT &&
                samples >= SURE_SAMPLES && longer == call->peer_count / percentiles[i].one_in)
                line = format_string("%s; %s %s", line, percentiles[i].name,
                                     duration_text(call->elapsed_ns));
        longer++;
    }
    if (line)
        print_line(destination, line);
}
