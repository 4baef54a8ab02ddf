#include "trimming.h"

#include "tool/util/memory.h"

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

struct kept_blocks {
    struct table flows, stretches;
};

/* A flow that no stretch needs can name one of another function. It gets the first instead. */
static uint32_t renumbered(uint32_t flow, struct blocks blocks, uint32_t start)
{
    return flow < blocks.first_flow ? 0 : flow - blocks.first_flow + start;
}

static void keep_blocks(struct kept_blocks *kept, const struct description *from,
                        struct blocks blocks)
{
    const uint32_t start = kept->flows.count;

    for (uint32_t i = blocks.first_flow; i < blocks.end_flow; i++) {
        struct arctally_flow *flow = add_record(&kept->flows, &from->flows[i]);
        if (flow->second != ARCTALLY_FLOW_IS_COUNTER)
            *flow = (struct arctally_flow){renumbered(flow->first, blocks, start),
                                           renumbered(second_flow(*flow), blocks, start) |
                                               (flow->second & ARCTALLY_FLOW_SUBTRACTS)};
    }
    for (uint32_t i = blocks.first_stretch; i < blocks.end_stretch; i++) {
        struct arctally_stretch_record *stretch = add_record(&kept->stretches, &from->stretches[i]);
        stretch->flow = renumbered(stretch->flow, blocks, start);
    }
}

void trim_blocks(struct tally *part, const struct table *index)
{
    struct zone *zone = &part->zone;
    struct table modules = LIST(zone, struct tally_module);
    struct table met = SET(zone, uint64_t);
    struct kept_blocks *kept = allocate_in(zone, part->modules.count + 1, sizeof *kept);

    for (uint32_t module = 1; module <= part->modules.count; module++)
        kept[module] = (struct kept_blocks){LIST(zone, struct arctally_flow),
                                            LIST(zone, struct arctally_stretch_record)};
    EACH (const struct total_counter, counter, &part->counters) {
        const struct blocks *blocks = new_blocks_at(index, counter->place, &met);
        if (blocks)
            keep_blocks(&kept[place_module(counter->place)],
                        tally_description(part, counter->place), *blocks);
    }
    EACH (const struct tally_module, module, &part->modules) {
        struct tally_module *copy = add_record(&modules, module);
        if (!module->description)
            continue;
        struct description *trimmed = allocate_in(zone, 1, sizeof *trimmed);
        *trimmed = *module->description;
        trimmed->flows = kept[modules.count].flows.records;
        trimmed->flow_count = kept[modules.count].flows.count;
        trimmed->stretches = kept[modules.count].stretches.records;
        trimmed->stretch_count = kept[modules.count].stretches.count;
        copy->description = trimmed;
    }
    part->modules = modules;
}
