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

struct table list_stretch_runs(const struct tally *tally, bool with_unrun, struct zone *zone)
{
    struct table list = LIST(zone, struct stretch_runs);
    uint32_t copy = 0;

    for (uint32_t module = 1; module <= tally->modules.count; module++) {
        const struct description *description = tally_module(tally, module)->description;
        if (!description || !description->stretch_count)
            continue;
        uint64_t *counts = allocate(description->flow_count, sizeof *counts);
        count_flows(tally, module, NULL, 0, description->flow_count, counts);
        for (size_t i = 0; i < description->stretch_count; i++) {
            const struct arctally_stretch_record *record = &description->stretches[i];
            copy += (record->flags & ARCTALLY_STRETCH_IS_FIRST) != 0;
            struct stretch_runs stretch = {make_place(module, record->address),
                                           counts[record->flow], record, copy, NO_INDEX};
            if (stretch.runs || with_unrun)
                add_record(&list, &stretch);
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
