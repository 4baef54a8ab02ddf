#include "work_doubts.h"

#include "lib/layout/work.h"
#include "tool/util/memory.h"

#include <math.h>

static const double deviations = 3;

/* What a site has done for a line, for a function, or in all. */
struct site_work {
    uint64_t site;
    uint32_t function, line;
    uint64_t work;
};

static bool is_charged_at_site(const struct model *model, const struct stack_node *node)
{
    uint32_t owner = model->nodes[node->owner].frame;
    uint32_t site = tally_frame(&model->profile->tally, node->frame)->parent;

    return site == NO_INDEX || owner == site || owner == node->frame;
}

/* GRAINS stands for all. */
static uint64_t *work_at_site(struct table *sums, const struct model *model,
                              const struct stack_node *node, enum grain grain)
{
    const struct tally *tally = &model->profile->tally;
    const struct stack_node *owner = &model->nodes[node->owner];
    struct site_work key = {tally_frame(tally, tally_frame(tally, node->frame)->parent)->place,
                            grain == GRAINS ? NO_INDEX : owner->function,
                            grain == OF_LINE ? owner->line : NO_INDEX, 0};

    return &((struct site_work *)record_for(sums, &key))->work;
}

/* Over a run, the gaps are half their final length on average. */
static double mean_gap(const struct model *model, uint64_t of_site)
{
    uint64_t all = model->whole.of[LIBRARY_WORK].value;
    uint64_t gap = max_of(of_site / GAPS_PER_SITE_OF_WORK, shortest_gap_of_work(all));

    return (double)min_of(gap, min_of(longest_gap_of_work(all), of_site)) / 2;
}

/* Each gap goes to the part or to the site's other work, and either may have missed one. */
static double variance_of_part(double part, double of_site, double gap)
{
    return gap * (part + gap) * (of_site - part + gap) / (of_site + gap);
}

void settle_doubts_of_work(struct model *model)
{
    struct stack_node *end = model->nodes + model->node_count;
    struct zone scratch = {0};
    struct table sums = KEYED_TABLE(&scratch, struct site_work, work);

    drop_samples_of_exact_sums(&model->whole);
    for (struct stack_node *node = model->nodes; node < end; node++) {
        struct amount *work = &node->figures.of[LIBRARY_WORK];
        if (work->samples && is_charged_at_site(model, node))
            work->samples = 0;
        for (enum grain grain = 0; work->samples && grain <= GRAINS; grain++)
            *work_at_site(&sums, model, node, grain) += work->value;
    }
    for (struct stack_node *node = model->nodes; node < end; node++) {
        struct amount work = node->figures.of[LIBRARY_WORK];
        for (enum grain grain = 0; work.samples && work.value && grain < GRAINS; grain++) {
            uint64_t of_site = *work_at_site(&sums, model, node, GRAINS);
            double part = (double)*work_at_site(&sums, model, node, grain);
            node->figures.work_variances[grain] =
                (float)((double)work.value / part *
                        variance_of_part(part, (double)of_site, mean_gap(model, of_site)));
        }
    }
    zone_release(&scratch);
}

double doubt_of_work(const struct figures *figures, enum grain grain)
{
    return deviations * sqrtf(figures->work_variances[grain]);
}

double unseen_work(const struct model *model)
{
    return deviations * mean_gap(model, model->whole.of[LIBRARY_WORK].value);
}
