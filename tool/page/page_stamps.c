/* When each part of a page's rows happened, so that the page can narrow them to a stretch of the
   run as --since and --until do, or to one slow call. */
#include "page_parts.h"

#include "page_columns.h"
#include "tool/export/thread_stamps.h"
#include "tool/findings/slow_calls.h"
#include "tool/util/memory.h"

/* A part of a row. A duration is in ticks, like the times. */
struct page_stamp {
    uint64_t end, length; /* a block of the heap has no length, and ends when it was allocated */
    uint64_t value, samples;
    uint32_t row;
    uint32_t call; /* for a sighting, which has no times: the index of its slow call */
};

struct stamper {
    struct page_rows *page;
    const struct profile *profile;
    struct table parts; /* struct frame_part, of one share */
    struct table stamps[FIGURES], sightings[FIGURES];
};

static uint64_t moment_of(const struct profile *profile, uint64_t time_ns)
{
    return ticks_in(excess_over(time_ns, profile->start_ns));
}

static void add_parts(struct stamper *stamper, struct table *by_figure, uint32_t thread,
                      struct share share, struct page_stamp stamp)
{
    struct page_rows *page = stamper->page;
    enum figure figure = figure_of_frame(tally_frame(&stamper->profile->tally, share.row));

    list_frame_parts(page, page_origin_of(page, thread), &share, &stamper->parts);
    EACH (const struct frame_part, part, &stamper->parts) {
        stamp.row = index_for(&page->rows[figure], &part->row);
        stamp.value = has_stamps(figure) ? ticks_in(part->row.value) : part->row.value;
        stamp.samples = part->row.samples;
        add_record(&by_figure[figure], &stamp);
    }
}

static void add_samples(struct stamper *stamper)
{
    EACH (const struct stamp, stamp, &stamper->profile->tally.stamps) {
        uint64_t start = moment_of(stamper->profile, stamp_start(stamp)),
                 end = moment_of(stamper->profile, stamp->end_ns);
        if (end > start)
            add_parts(stamper, stamper->stamps, stamp->origin,
                      (struct share){stamp->frame, ROW_FRAME, stamp->nanoseconds, stamp->samples},
                      (struct page_stamp){.end = end, .length = end - start});
    }
}

static void add_live_bytes(struct stamper *stamper, struct zone *scratch)
{
    const struct tally *tally = &stamper->profile->tally;

    for (struct ledger_reader reader = ledger_read(&tally->ledger, scratch); ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares) {
            const struct total_frame *frame = frame_of_share(tally, share);
            if (frame && frame->use == FRAME_OF_LIVE_BYTES && reader.thread < tally->threads.count)
                add_parts(stamper, stamper->stamps, reader.thread, *share,
                          (struct page_stamp){
                              .end = excess_over(frame->cause, stamper->profile->start_ns) /
                                     NS_PER_TICK});
        }
}

/* The sightings share the call's time evenly. They outlast its stamps, which get thinned out. */
static void add_sightings(struct stamper *stamper, const struct long_call *record, uint32_t call)
{
    const uint32_t count = record->sighting_count;

    for (uint32_t i = 0; i < count; i++)
        add_parts(stamper, stamper->sightings, record->origin,
                  (struct share){record->sightings[i], ROW_FRAME, record->nanoseconds / count,
                                 ((uint64_t)record->samples + i) / count},
                  (struct page_stamp){.call = call});
}

static void add_slow_call(struct stamper *stamper, const struct single_call *call, uint32_t index,
                          struct zone *scratch)
{
    const struct table cpu_waits = cpu_waits_in(call, scratch);

    for (unsigned way = 0; way < WAYS_SEEN; way++)
        if (call->records[way])
            add_sightings(stamper, call->records[way], index);
    EACH (const struct stamp, wait, &cpu_waits)
        add_parts(stamper, stamper->sightings, wait->origin,
                  (struct share){wait->frame, ROW_FRAME, wait->nanoseconds, 0},
                  (struct page_stamp){.call = index});
}

static void write_by_figure(struct json *json, const char *key, const struct model *model,
                            const struct table *by_figure, const struct field *fields)
{
    json_object(json, key);
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (is_page_metric(model, figure) && (has_stamps(figure) || by_figure[figure].count))
            write_columns(json, metric_name(figure), &by_figure[figure], fields);
    json_end(json);
}

void write_page_stamps(struct json *json, struct page_rows *page, const struct table *slow_calls)
{
    static const struct field stamps[] = {
        RELATIVE_FIELD(page_stamp, end), FIELD(page_stamp, length),  FIELD(page_stamp, row),
        FIELD(page_stamp, value),        FIELD(page_stamp, samples), {0}};
    static const struct field sightings[] = {FIELD(page_stamp, call),
                                             FIELD(page_stamp, row),
                                             FIELD(page_stamp, value),
                                             FIELD(page_stamp, samples),
                                             {0}};
    struct zone scratch = {0};
    struct stamper stamper = {page, page->model->profile,
                              .parts = LIST(&scratch, struct frame_part)};

    for (enum figure figure = 0; figure < FIGURES; figure++)
        stamper.stamps[figure] = stamper.sightings[figure] = LIST(&scratch, struct page_stamp);
    add_samples(&stamper);
    if (is_measured(&page->model->whole, SELF_LEAKED))
        add_live_bytes(&stamper, &scratch);
    EACH (const struct single_call *const, call, slow_calls)
        add_slow_call(&stamper, *call, table_index(slow_calls, call), &scratch);
    write_by_figure(json, "stamps", page->model, stamper.stamps, stamps);
    write_by_figure(json, "sightings", page->model, stamper.sightings, sightings);
    zone_release(&scratch);
}
