#include "block_hooks.h"

#include "plugin/arch.h"
#include "plugin/emit/insertion.h"
#include "stretches.h"

BlockHooks::BlockHooks(bool has_entry_hook)
    : graph_(current_flow_graph()), spots_(find_spots(graph_)),
      placement_(place_counters(graph_, spots_, edges_for_stretches(graph_), has_entry_hook))
{
    for (size_t i = 0; i < placement_.flows.size(); i++) {
        if (placement_.flows[i].kind != Flow::HOOK)
            continue;
        rtx_insn *hook = hooks_[i] = insert_after(placement_.flows[i].spot.after, assembly(""));
        // A sample that falls on the hook belongs to the line that follows.
        rtx_insn *next = next_nonnote_nondebug_insn(hook);
        if (next && INSN_P(next))
            INSN_LOCATION(hook) = INSN_LOCATION(next);
    }
    for (const Block &block : graph_.blocks)
        for (rtx_insn *insn : block.insns)
            if (has_asm_text(insn)) {
                std::string label = new_instruction_label();
                insert_before(insn, assembly(label + ":"));
                asm_statements_[INSN_UID(insn)] = {label, 1, true};
            }
}

BlockPlaces BlockHooks::places_of_register() const
{
    BlockPlaces places = {{}, spots_.for_loads};
    for (const auto &hook : hooks_)
        if (arch::block_register() != INVALID_REGNUM &&
            !TEST_HARD_REG_BIT(placement_.flows[hook.first].spot.live, arch::block_register()))
            places.users.insert(hook.second);
    return places;
}

void BlockHooks::fill_in(Function &function, Unit &unit, const BlockPlan &loads,
                         const std::map<const rtx_insn *, Counter> &site_counters) const
{
    for (size_t i = 0; i < placement_.flows.size(); i++) {
        const Flow &flow = placement_.flows[i];
        Counter counter = flow.kind == Flow::ENTRY  ? function.entry
                          : flow.kind == Flow::CALL ? site_counters.at(flow.call)
                          : flow.kind == Flow::HOOK ? loads.counters_of(hooks_.at(i), unit)
                                                    : Counter();
        function.flows.push_back({counter, flow.first, flow.second, flow.kind == Flow::DIFFERENCE});
        if (flow.kind == Flow::HOOK)
            PATTERN(hooks_.at(i)) = assembly(
                arch::block_hook({function.label + "_flow" + std::to_string(i), counter,
                                  flow.spot.live, loads.loads_before.count(hooks_.at(i)) > 0}));
    }
}

void BlockHooks::describe(Function &function, Listing listing) const
{
    listing.insert(asm_statements_.begin(), asm_statements_.end());
    for (const Block &block : graph_.blocks)
        if (!block.insns.empty() && arch::is_real_call(block.insns.back()) &&
            arch::calls_arctally(block.insns.back()))
            listing.erase(INSN_UID(block.insns.back()));
    function.stretches = list_stretches(graph_, placement_, listing);
    function.flags |= optimize ? 0 : ARCTALLY_IS_UNOPTIMIZED;
}
