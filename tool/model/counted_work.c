#include "counted_work.h"

#include "tool/util/memory.h"

/* A bin is 64 bytes of code. Until it has had some samples, it is taken to run at the usual pace.
 */
enum { BIN_BITS = 6, SAMPLES_AT_USUAL_PACE = 16 };

struct bin {
    uint64_t key;
    double instructions, time;
};

struct counted_work whole_work(const struct model *model, struct zone *zone)
{
    struct counted_work work = {model->profile->graph.calls, LIST(zone, struct node_time),
                                LIST(zone, struct stretch_count)};

    if (model->whole_times.count)
        work.times = model->whole_times;
    for (uint32_t i = 0; !model->whole_times.count && i < model->node_count; i++)
        if (model->nodes[i].figures.of[SELF_TIME].value)
            add_record(&work.times, &(struct node_time){i, model->nodes[i].figures.of[SELF_TIME]});
    EACH (const struct code_stretch, stretch, &model->stretches)
        if (stretch->runs)
            add_record(&work.stretches, &(struct stretch_count){stretch, stretch->runs});
    return work;
}

static struct bin *bin_of(const struct model *model, const struct table *bins,
                          const struct node_time *time)
{
    const struct total_frame *frame =
        table_at(&model->profile->tally.frames, model->nodes[time->node].frame);

    return table_find(bins, &(uint64_t){frame->place >> BIN_BITS});
}

struct evidence *weigh_times(const struct model *model, const struct counted_work *work,
                             struct zone *zone)
{
    struct evidence *weights = allocate_in(zone, work->times.count, sizeof *weights), all = {0};
    struct table bins = KEYED_TABLE(zone, struct bin, instructions);
    double instructions = 0;

    EACH (const struct stretch_count, count, &work->stretches) {
        struct bin *bin = record_for_word(&bins, count->stretch->place >> BIN_BITS);
        bin->instructions += (double)instructions_of(count);
        instructions += (double)instructions_of(count);
    }
    EACH (const struct node_time, time, &work->times) {
        struct bin *bin = bin_of(model, &bins, time);
        if (!bin)
            continue;
        bin->time += (double)time->time.value;
        add_evidence(&all, evidence_of(time->time));
    }
    EACH (const struct node_time, time, &work->times) {
        const struct bin *bin = bin_of(model, &bins, time);
        const struct evidence seen = evidence_of(time->time);
        double factor = model->functions[model->nodes[time->node].function].is_instrumented;
        if (bin && instructions > 0) {
            double usual = SAMPLES_AT_USUAL_PACE * all.variance / all.time;
            factor = (bin->instructions / instructions * all.time + usual) / (bin->time + usual);
        }
        weights[table_index(&work->times, time)] =
            (struct evidence){factor * seen.time, factor * factor * seen.variance};
    }
    return weights;
}
