/* The viewer's tables are objects of columns. Each step is a function, a frame and a source there,
   all at its own index. */
#include "viewers.h"

#include "arctally-version.h"
#include "tool/util/memory.h"

#include <inttypes.h>

/* The first in which threads share their stacks. The viewer upgrades any earlier format. */
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

#define INTERVAL_PHASE "1"

/* These are also the first strings. Each step's name and file follow them. */
enum category { OTHER, RUNNING, WAITING, FIRST_MARK, CATEGORIES = FIRST_MARK + MARK_KINDS };

static const struct {
    const char *name, *color;
} categories[CATEGORIES] = {
    [OTHER] = {"Other", "grey"},
    [RUNNING] = {"Running", "orange"},
    [WAITING] = {"Waiting", "lightblue"},
    [FIRST_MARK + MARK_REGION] = {"Region", "green"},
    [FIRST_MARK + MARK_SLOW_CALL] = {"Slow call", "red"},
};

#define MARKER_SCHEMA(name, more_fields)                                                           \
    "{\"name\":\"" name                                                                            \
    "\",\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"                    \
    "\"chartLabel\":\"{marker.data.name}\",\"tableLabel\":\"{marker.data.name}\","                 \
    "\"fields\":[" FIELD("name", "Name", "string") more_fields "]}"
#define FIELD(key, label, format)                                                                  \
    "{\"key\":\"" key "\",\"label\":\"" label "\",\"format\":\"" format "\"}"
#define CALL_FIELDS                                                                                \
    "," FIELD("cpu_ms", "CPU time", "duration") "," FIELD(                                         \
        "usual_ms", "Usual call", "duration") "," FIELD("calls", "Calls", "integer")

/* Writes an array with one value, which `write` writes, for each record of a table. */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable
#define COLUMN(json, key, type, record, table, write)                                              \
    do {                                                                                           \
        json_array(json, key);                                                                     \
        EACH (const type, record, table)                                                           \
            write;                                                                                 \
        json_end(json);                                                                            \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

/* The viewer's samples have a weight but no length. */
struct point_sample {
    uint64_t time_ns, weight_ns;
    uint32_t stack; /* or NO_INDEX, where nothing is known */
};

enum { FINEST_GRAIN_NS = 1000000, MOST_ADDED_SAMPLES = 100000 };

/* The most time that one sample should stand for. A selection counts only the samples that start
   in it, so a long wait needs many. */
static uint64_t sample_grain(const struct tracks *tracks)
{
    uint64_t shown_ns = 0;

    EACH (const struct track, track, &tracks->all)
        EACH (const struct stamp_span, span, &track->spans)
            shown_ns += span->nanoseconds;
    return max_of(shown_ns / MOST_ADDED_SAMPLES,
                  max_of(FINEST_GRAIN_NS, tracks->model->profile->tally.summary.sample_period_ns));
}

static void add_point(struct table *samples, uint64_t time_ns, uint64_t weight_ns, uint32_t stack)
{
    add_record(samples, &(struct point_sample){time_ns, weight_ns, stack});
}

/* A track's spans, as a LIST of struct point_sample. */
static struct table point_samples(struct zone *zone, const struct tracks *tracks,
                                  const struct track *track, uint64_t grain_ns)
{
    struct table samples = LIST(zone, struct point_sample);

    EACH (const struct stamp_span, span, &track->spans) {
        uint32_t stack = stack_of_span(tracks, span);
        uint64_t count = max_of(span->nanoseconds / grain_ns, 1),
                 weight = span->nanoseconds / count;
        bool is_last = table_index(&track->spans, span) + 1 == track->spans.count;
        for (uint64_t i = 0; i < count; i++)
            add_point(&samples, span->start_ns + i * weight,
                      i + 1 < count ? weight : span->nanoseconds - i * weight, stack);
        if (!is_last && span[1].start_ns == span->end_ns)
            continue;
        /* The viewer draws a sample as far as its neighbours, so a gap is fenced off on each side.
         */
        add_point(&samples, span->end_ns, 0, stack);
        add_point(&samples, span->end_ns, 0, NO_INDEX);
        if (!is_last)
            add_point(&samples, span[1].start_ns, 0, NO_INDEX);
    }
    return samples;
}

static void write_literal(struct json *json, const char *key, const char *literal)
{
    fputs(literal, json_value(json, key));
}

static void write_index(struct json *json, uint32_t index)
{
    if (index == NO_INDEX)
        json_null(json, NULL);
    else
        json_count(json, NULL, index);
}

static void start_table(struct json *json, const char *key, size_t length)
{
    json_line(json, "\n");
    json_object(json, key);
    json_count(json, "length", length);
}

static void write_same(struct json *json, const char *key, const char *literal, size_t count)
{
    json_array(json, key);
    for (size_t i = 0; i < count; i++)
        write_literal(json, NULL, literal);
    json_end(json);
}

static void write_ascending(struct json *json, const char *key, size_t first, size_t count)
{
    json_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_count(json, NULL, first + i);
    json_end(json);
}

static void write_meta(struct json *json, const struct tracks *tracks, const char *title,
                       uint64_t grain_ns)
{
    json_line(json, "\n");
    json_object(json, "meta");
    json_count(json, "version", GECKO_VERSION);
    json_count(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_text(json, "product", title);
    json_text(json, "importedFrom", "arctally " ARCTALLY_VERSION);
    json_milliseconds(json, "interval", grain_ns);
    json_milliseconds(json, "startTime", tracks->model->profile->start_ns);
    json_count(json, "processType", 0);
    json_count(json, "stackwalk", 1);
    json_bool(json, "symbolicated", true);
    json_bool(json, "symbolicationNotSupported", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    write_literal(json, "markerSchema",
                  "[" MARKER_SCHEMA("Region", "") "," MARKER_SCHEMA("Slow call", CALL_FIELDS) "]");
    json_array(json, "categories");
    for (enum category category = 0; category < CATEGORIES; category++) {
        json_object(json, NULL);
        json_text(json, "name", categories[category].name);
        json_text(json, "color", categories[category].color);
        write_literal(json, "subcategories", "[\"Other\"]");
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static const struct function *function_of(const struct tracks *tracks, const struct step *step)
{
    static const struct function none = {.file = ""};
    return step->is_wait ? &none : &tracks->model->functions[step->function_or_cause];
}

static void write_strings(struct json *json, const struct tracks *tracks)
{
    json_rows(json, "stringArray", "\n");
    for (enum category category = 0; category < CATEGORIES; category++)
        json_text(json, NULL, categories[category].name);
    EACH (const struct step, step, &tracks->steps)
        json_text(json, NULL, step->name);
    EACH (const struct step, step, &tracks->steps)
        json_text(json, NULL, function_of(tracks, step)->file);
    json_end(json);
}

static void write_functions(struct json *json, const struct tracks *tracks)
{
    const struct table *steps = &tracks->steps;

    start_table(json, "funcTable", steps->count);
    write_ascending(json, "name", CATEGORIES, steps->count);
    COLUMN(json, "source", struct step, step, steps,
           write_index(json,
                       function_of(tracks, step)->file[0] ? table_index(steps, step) : NO_INDEX));
    COLUMN(json, "lineNumber", struct step, step, steps,
           write_index(json, function_of(tracks, step)->line ? function_of(tracks, step)->line
                                                             : NO_INDEX));
    write_same(json, "columnNumber", "null", steps->count);
    write_same(json, "isJS", "false", steps->count);
    write_same(json, "relevantForJS", "false", steps->count);
    write_same(json, "resource", "-1", steps->count);
    json_end(json);
    start_table(json, "sources", steps->count);
    write_ascending(json, "filename", CATEGORIES + steps->count, steps->count);
    write_same(json, "uuid", "null", steps->count);
    json_end(json);
}

static void write_stacks(struct json *json, const struct tracks *tracks)
{
    static const char *const unknown[] = {"nativeSymbol", "innerWindowID", "line", "column"};
    const struct table *steps = &tracks->steps, *stacks = &tracks->stacks;

    start_table(json, "frameTable", steps->count);
    write_ascending(json, "func", 0, steps->count);
    COLUMN(json, "category", struct step, step, steps,
           json_count(json, NULL, step->is_wait ? WAITING : RUNNING));
    write_same(json, "subcategory", "0", steps->count);
    write_same(json, "inlineDepth", "0", steps->count);
    write_same(json, "address", "-1", steps->count);
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        write_same(json, unknown[i], "null", steps->count);
    json_end(json);
    start_table(json, "stackTable", stacks->count);
    COLUMN(json, "frame", struct shown_stack, stack, stacks, write_index(json, stack->step));
    COLUMN(json, "prefix", struct shown_stack, stack, stacks, write_index(json, stack->parent));
    json_end(json);
}

static void write_samples(struct json *json, const struct table *samples)
{
    start_table(json, "samples", samples->count);
    json_text(json, "weightType", "tracing-ms");
    COLUMN(json, "stack", struct point_sample, sample, samples, write_index(json, sample->stack));
    COLUMN(json, "time", struct point_sample, sample, samples,
           json_milliseconds(json, NULL, sample->time_ns));
    COLUMN(json, "weight", struct point_sample, sample, samples,
           json_milliseconds(json, NULL, sample->weight_ns));
    json_end(json);
}

static enum category category_of(const struct mark *mark)
{
    return FIRST_MARK + (mark->call ? MARK_SLOW_CALL : MARK_REGION);
}

static void write_marker_data(struct json *json, const struct mark *mark)
{
    json_object(json, NULL);
    json_text(json, "type", categories[category_of(mark)].name);
    json_text(json, "name", mark->name);
    if (mark->call)
        write_call_figures(json, mark->call);
    json_end(json);
}

static void write_markers(struct json *json, const struct track *track, struct zone *scratch)
{
    struct table marks = LIST(scratch, struct mark);

    for (enum mark_kind kind = 0; kind < MARK_KINDS; kind++)
        if (track->marks[kind].count)
            checked(table_append(&marks, track->marks[kind].records, track->marks[kind].count));
    start_table(json, "markers", marks.count);
    COLUMN(json, "name", struct mark, mark, &marks, json_count(json, NULL, category_of(mark)));
    COLUMN(json, "category", struct mark, mark, &marks, json_count(json, NULL, category_of(mark)));
    COLUMN(json, "startTime", struct mark, mark, &marks,
           json_milliseconds(json, NULL, mark->start_ns));
    COLUMN(json, "endTime", struct mark, mark, &marks, json_milliseconds(json, NULL, mark->end_ns));
    COLUMN(json, "data", struct mark, mark, &marks, write_marker_data(json, mark));
    write_same(json, "phase", INTERVAL_PHASE, marks.count);
    json_end(json);
}

static void write_thread(struct json *json, const struct tracks *tracks, const struct track *track,
                         uint64_t grain_ns)
{
    struct zone scratch = {0};
    struct table samples = point_samples(&scratch, tracks, track, grain_ns);

    json_object(json, NULL);
    json_text(json, "name", track->name);
    json_text(json, "processName", track->process_name);
    json_text(json, "pid", format_in(&scratch, "%" PRIu64, track->pid));
    json_count(json, "tid", track->tid);
    json_bool(json, "isMainThread", track->pid == track->tid);
    json_text(json, "processType", "default");
    json_count(json, "processStartupTime", 0);
    json_null(json, "processShutdownTime");
    json_count(json, "registerTime", 0);
    json_null(json, "unregisterTime");
    write_literal(json, "pausedRanges", "[]");
    write_samples(json, &samples);
    write_markers(json, track, &scratch);
    json_end(json);
    zone_release(&scratch);
}

void write_firefox_profile(struct json *json, const struct tracks *tracks, const char *title)
{
    uint64_t grain_ns = sample_grain(tracks);

    write_meta(json, tracks, title, grain_ns);
    write_literal(json, "libs", "[]");
    json_object(json, "shared");
    write_strings(json, tracks);
    write_functions(json, tracks);
    write_stacks(json, tracks);
    write_literal(json, "resourceTable",
                  "{\"length\":0,\"lib\":[],\"name\":[],\"host\":[],\"type\":[]}");
    write_literal(json, "nativeSymbols",
                  "{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
    json_end(json);
    json_rows(json, "threads", "\n");
    EACH (const struct track, track, &tracks->all)
        write_thread(json, tracks, track, grain_ns);
    json_end(json);
}
