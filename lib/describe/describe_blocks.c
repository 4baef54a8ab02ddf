#include "describe_blocks.h"

#include "decode.h"
#include "lib/base/system.h"

static bool add_flows(struct builder *builder, const struct arctally_flow *flows, uint32_t count,
                      uint64_t counters)
{
    uint32_t first = builder->flows.count;

    for (uint32_t i = 0; i < count; i++) {
        struct arctally_flow flow = flows[i];
        uint64_t counter = (counters + flow.first - builder->info.counters) / sizeof(uint64_t);
        if (flow.second == ARCTALLY_FLOW_IS_COUNTER && counter < builder->info.counter_count)
            flow.first = (uint32_t)counter;
        else if (max_of(flow.first, second_flow(flow)) < i)
            flow = (struct arctally_flow){first + flow.first, first + flow.second};
        else
            return false;
        table_append(&builder->flows, &flow, 1);
    }
    return true;
}

bool describe_blocks(struct builder *builder, struct bytes record, struct origin function)
{
    const struct arctally_blocks_record *head = record.data;
    uint32_t first_flow = builder->flows.count;

    if (record.size < sizeof *head ||
        record.size - sizeof *head <
            head->flow_count * sizeof(struct arctally_flow) +
                head->stretch_count * sizeof(struct arctally_stretch_record))
        return false;
    const struct arctally_flow *flows = (const void *)(head + 1);
    if (!add_flows(builder, flows, head->flow_count, function.counters)) {
        builder->flows.count = first_flow;
        return false;
    }

    const struct arctally_stretch_record *stretches = (const void *)(flows + head->flow_count);
    for (uint32_t i = 0; i < head->stretch_count; i++) {
        struct arctally_stretch_record stretch = stretches[i];
        stretch.address +=
            stretch.flags & ARCTALLY_STRETCH_IS_COLD ? function.cold_code : function.code;
        stretch.flow += first_flow;
        stretch.flags |= i ? 0 : ARCTALLY_STRETCH_IS_FIRST;
        table_append(&builder->stretches, &stretch, 1);
    }
    return true;
}

void add_stub_instructions(struct builder *builder, const struct module_image *image)
{
    const struct table *stubs = &builder->stubs;

    EACH (struct arctally_stretch_record, stretch, &builder->stretches) {
        if (!(stretch->flags & ARCTALLY_STRETCH_CALLS_SYMBOL))
            continue;
        struct call_target target = decode_call(image, stretch->address + 1 - DIRECT_CALL_SIZE);
        if (target.kind == TARGET_CODE &&
            find_exactly(stubs->records, stubs->count, stubs->record_size, target.address))
            stretch->instructions += stub_instructions(image, target.address);
    }
}
