// Chooses the counters from which every block's count follows. Between two calls flow is conserved,
// so the arcs of a spanning tree need none, and the tree is made of those whose hooks would cost
// most. That is exact but for a thread that is between two calls when the counters are read.
#ifndef ARCTALLY_PLUGIN_BLOCKS_PLACEMENT_H
#define ARCTALLY_PLUGIN_BLOCKS_PLACEMENT_H

#include "spots.h"

const int no_flow = -1;

// How often control passes some point.
struct Flow {
    enum Kind { HOOK, ENTRY, CALL, SUM, DIFFERENCE } kind;
    Spot spot = {};                        // HOOK
    const rtx_insn *call = nullptr;        // CALL: its site's counter serves
    int first = no_flow, second = no_flow; // SUM and DIFFERENCE: two earlier flows
};

struct Placement {
    std::vector<Flow> flows;
    std::vector<int> of_blocks, of_edges; // a flow, or no_flow
};

// Gives a flow to each block that has code, and to the edges marked in `wanted_edges` where it can.
Placement place_counters(const FlowGraph &graph, const Spots &spots,
                         const std::vector<bool> &wanted_edges, bool has_entry_hook);

#endif
