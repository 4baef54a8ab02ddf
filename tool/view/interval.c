#include "interval.h"

#include "tool/util/memory.h"
#include "tool/util/numbers.h"
#include "tool/util/utc_time.h"

#include <inttypes.h>

static uint64_t length_of(const struct timeline *timeline)
{
    return excess_over(timeline->to_ns, timeline->from_ns);
}

const char *describe_interval(const struct timeline *timeline)
{
    char end[UTC_TIME_SIZE];

    format_utc_time(end, timeline->to_ns);
    if (!timeline->range.from)
        return format_string("Up to snapshot %" PRIu64 ", at %s", timeline->range.to, end);
    return format_string("From snapshot %" PRIu64 " to %" PRIu64 ": %.3f s, up to %s",
                         timeline->range.from, timeline->range.to, in_seconds(length_of(timeline)),
                         end);
}

void write_json_interval(struct json *json, const struct timeline *timeline)
{
    json_count(json, "from", timeline->range.from);
    json_count(json, "to", timeline->range.to);
    if (timeline->range.from)
        json_seconds(json, "elapsed_seconds", length_of(timeline));
}

void write_json_snapshot(struct json *json, const struct snapshot *snapshot)
{
    char time[UTC_TIME_SIZE];

    json_count(json, "snapshot", snapshot->number);
    json_text(json, "time", format_utc_time(time, snapshot->time_ns));
    json_seconds(json, "elapsed_seconds", snapshot->elapsed_ns);
    json_bool(json, "afresh", snapshot->starts_afresh);
}
