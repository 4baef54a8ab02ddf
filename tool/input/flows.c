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

void count_flows(const struct tally *tally, uint32_t module, const uint64_t *of_counters,
                 size_t first, size_t end, uint64_t *counts)
{
    const struct description *description = tally_module(tally, module)->description;

    for (size_t i = first; i < end; i++) {
        const struct arctally_flow *flow = &description->flows[i];
        if (flow->second == ARCTALLY_FLOW_IS_COUNTER) {
            const struct total_counter *counter = counter_of(tally, module, flow);
            counts[i] = !counter      ? 0
                        : of_counters ? of_counters[table_index(&tally->counters, counter)]
                                      : counter->count;
        } else {
            counts[i] = counts[flow->first] + with_sign_of(flow, counts[second_flow(*flow)]);
        }
    }
    for (size_t i = first; i < end; i++)
        counts[i] = at_least_zero(counts[i]);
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

/* `counts` has room for all of the module's flows. */
static void add_runs(struct table *list, const struct tally *tally, uint32_t module,
                     struct blocks blocks, bool with_unrun, uint64_t *counts)
{
    const struct arctally_stretch_record *records =
        tally_module(tally, module)->description->stretches;
    uint32_t copy = list->count;

    count_flows(tally, module, NULL, blocks.first_flow, blocks.end_flow, counts);
    for (const struct arctally_stretch_record *record = records + blocks.first_stretch;
         record < records + blocks.end_stretch; record++) {
        copy = record->flags & ARCTALLY_STRETCH_IS_FIRST ? list->count : copy;
        if (counts[record->flow] || with_unrun)
            add_record(list, &(struct stretch_runs){make_place(module, record->address),
                                                    counts[record->flow], record, copy, NO_INDEX});
    }
}

struct table list_stretch_runs(const struct profile *profile, bool with_unrun, struct zone *zone)
{
    const struct tally *tally = &profile->tally;
    struct table list = LIST(zone, struct stretch_runs), met = SET(zone, uint64_t);

    for (uint32_t module = 1; module <= tally->modules.count; module++) {
        const struct description *description = tally_module(tally, module)->description;
        if (!description || !description->stretch_count)
            continue;
        uint64_t *counts = allocate(description->flow_count, sizeof *counts);
        struct blocks all = {0, description->stretch_count, 0, description->flow_count};
        if (!profile->block_index)
            add_runs(&list, tally, module, all, with_unrun, counts);
        else
            EACH (const struct total_counter, counter, &tally->counters) {
                const struct blocks *blocks =
                    place_module(counter->place) == module
                        ? new_blocks_at(profile->block_index, counter->place, &met)
                        : NULL;
                if (blocks)
                    add_runs(&list, tally, module, *blocks, with_unrun, counts);
            }
        free(counts);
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
