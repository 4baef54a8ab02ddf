#include "flows.h"

#include "tool/util/memory.h"

#include <stdlib.h>

static const struct total_counter *counter_of(const struct tally *tally, uint32_t module,
                                              const struct arctally_flow *flow)
{
    return table_find(&tally->counters, (uint64_t[]){0, make_place(module, flow->first)});
}

/* Counts wrap around, so a sum is right even if a step on the way to it was below zero. */
static uint64_t with_sign_of(const struct arctally_flow *flow, uint64_t second)
{
    return flow->second & ARCTALLY_FLOW_SUBTRACTS ? -second : second;
}

uint64_t *count_flows(const struct tally *tally, uint32_t module, const uint64_t *of_counters,
                      const struct blocks *blocks)
{
    const struct arctally_flow *flows = tally_module(tally, module)->description->flows;
    const size_t count = blocks->end_flow - blocks->first_flow;
    uint64_t *counts = allocate(count, sizeof *counts);

    for (size_t i = 0; i < count; i++) {
        const struct arctally_flow *flow = &flows[blocks->first_flow + i];
        if (flow->second == ARCTALLY_FLOW_IS_COUNTER) {
            const struct total_counter *counter = counter_of(tally, module, flow);
            counts[i] = !counter      ? 0
                        : of_counters ? of_counters[table_index(&tally->counters, counter)]
                                      : counter->count;
        } else {
            counts[i] = count_of_flow(counts, blocks, flow->first) +
                        with_sign_of(flow, count_of_flow(counts, blocks, second_flow(*flow)));
        }
    }
    for (size_t i = 0; i < count; i++)
        counts[i] = at_least_zero(counts[i]);
    return counts;
}

struct indexed_counter {
    uint64_t place;
    struct blocks blocks;
};

static struct blocks blocks_after(const struct description *description, struct blocks last)
{
    const struct arctally_stretch_record *stretches = description->stretches;
    struct blocks next = {last.end_stretch, last.end_stretch, last.end_flow, last.end_flow};

    do
        next.end_flow = (uint32_t)max_of(next.end_flow, stretches[next.end_stretch++].flow + 1);
    while (next.end_stretch < description->stretch_count &&
           !(stretches[next.end_stretch].flags & ARCTALLY_STRETCH_IS_FIRST));
    return next;
}

struct table index_blocks(const struct tally *whole, struct zone *zone)
{
    struct table index = KEYED_TABLE(zone, struct indexed_counter, blocks);

    for (uint32_t module = 1; module <= whole->modules.count; module++) {
        const struct description *description = tally_module(whole, module)->description;
        for (struct blocks blocks = {0};
             description && blocks.end_stretch < description->stretch_count;) {
            blocks = blocks_after(description, blocks);
            for (uint32_t i = blocks.first_flow; i < blocks.end_flow; i++) {
                uint64_t place = make_place(module, description->flows[i].first);
                if (description->flows[i].second == ARCTALLY_FLOW_IS_COUNTER)
                    ((struct indexed_counter *)record_for(&index, &place))->blocks = blocks;
            }
        }
    }
    return index;
}

const struct blocks *new_blocks_at(const struct table *index, uint64_t place, struct table *met)
{
    const struct indexed_counter *found = table_find(index, &place);
    const uint32_t known = met->count;

    if (!found)
        return NULL;
    record_for(met, (uint32_t[]){place_module(place), found->blocks.first_stretch});
    return met->count > known ? &found->blocks : NULL;
}

static void add_runs(struct table *list, const struct tally *tally, uint32_t module,
                     const struct blocks *blocks, bool with_unrun)
{
    const struct description *description = tally_module(tally, module)->description;
    uint64_t *counts = count_flows(tally, module, NULL, blocks);
    uint32_t copy = list->count;

    for (size_t i = blocks->first_stretch; i < blocks->end_stretch; i++) {
        const struct arctally_stretch_record *record = &description->stretches[i];
        copy = record->flags & ARCTALLY_STRETCH_IS_FIRST ? list->count : copy;
        struct stretch_runs stretch = {make_place(module, record->address),
                                       count_of_flow(counts, blocks, record->flow), record, copy,
                                       NO_INDEX};
        if (stretch.runs || with_unrun)
            add_record(list, &stretch);
    }
    free(counts);
}

struct table list_stretch_runs(const struct profile *profile, bool with_unrun, struct zone *zone)
{
    const struct tally *tally = &profile->tally;
    struct table list = LIST(zone, struct stretch_runs), met = SET(zone, uint64_t);

    if (profile->block_index) {
        EACH (const struct total_counter, counter, &tally->counters) {
            const struct blocks *blocks = new_blocks_at(profile->block_index, counter->place, &met);
            if (blocks)
                add_runs(&list, tally, place_module(counter->place), blocks, with_unrun);
        }
        return list;
    }
    for (uint32_t module = 1; module <= tally->modules.count; module++) {
        const struct description *description = tally_module(tally, module)->description;
        if (description && description->stretch_count)
            add_runs(&list, tally, module,
                     &(struct blocks){0, description->stretch_count, 0, description->flow_count},
                     with_unrun);
    }
    return list;
}

bool has_blocks(const struct tally *tally)
{
    EACH (const struct tally_module, module, &tally->modules)
        if (module->description && module->description->stretch_count)
            return true;
    return false;
}

void weigh_counters(const struct tally *tally, uint32_t module, uint64_t *of_flows,
                    uint64_t *of_counters)
{
    const struct description *description = tally_module(tally, module)->description;

    for (size_t i = description->flow_count; i-- > 0;) {
        const struct arctally_flow *flow = &description->flows[i];
        if (flow->second != ARCTALLY_FLOW_IS_COUNTER) {
            of_flows[flow->first] += of_flows[i];
            of_flows[second_flow(*flow)] += with_sign_of(flow, of_flows[i]);
            continue;
        }
        const struct total_counter *counter = counter_of(tally, module, flow);
        if (counter)
            of_counters[table_index(&tally->counters, counter)] += of_flows[i];
    }
}
