// Chooses the counters from which every block's count follows. A count is only ever a sum of
// counters. A difference would save a few more, but would be wrong, even negative, whenever the
// counters are not read at one instant: in a live reading, or at the edge of another thread's
// region.
#ifndef ARCTALLY_PLUGIN_BLOCKS_PLACEMENT_H
#define ARCTALLY_PLUGIN_BLOCKS_PLACEMENT_H

#include "spots.h"

const int no_flow = -1;

// How often control passes some point.
struct Flow {
    enum Kind { HOOK, ENTRY, CALL, SUM } kind;
    Spot spot = {};                        // HOOK
    const rtx_insn *call = nullptr;        // CALL: its site's counter serves
    int first = no_flow, second = no_flow; // SUM: two earlier flows
};

struct Placement {
    std::vector<Flow> flows;
    std::vector<int> of_blocks, of_edges; // a flow, or no_flow
};

// Gives a flow to each block that has code, and to the edges marked in `wanted_edges` where it can.
Placement place_counters(const FlowGraph &graph, const std::vector<bool> &wanted_edges,
                         bool has_entry_hook);

#endif
