#include "viewers.h"

#include <inttypes.h>

void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    fprintf(json_value(json, key), "%" PRIu64 ".%06" PRIu64, nanoseconds / 1000000,
            nanoseconds % 1000000);
}

void write_call_figures(struct json *json, const struct single_call *call)
{
    json_milliseconds(json, "cpu_ms", time_of_call(call, SEEN_RUNNING));
    json_milliseconds(json, "usual_ms", call->usual_ns);
    json_count(json, "calls", call->peer_count);
}
