/* One JSON object holds the tracks twice, since each viewer is poor at the other's format: the
   Firefox Profiler drops the weights of trace events' samples, and Perfetto draws a Firefox
   profile's samples as dots. Each passes over the other's members. */
#include "timeline.h"

#include "viewers.h"

void export_timeline(FILE *out, const struct export_request *request)
{
    struct tracks tracks = tracks_of(request->model);
    struct json *json = &(struct json){.out = out, .is_tight = true};

    json_object(json, NULL);
    /* Perfetto chooses its importer by the first member. */
    write_trace_events(json, &tracks);
    write_firefox_profile(json, &tracks, request->title);
    json_end(json);
}
