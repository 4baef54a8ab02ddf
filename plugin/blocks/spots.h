// Where a block's hook can stand, and which registers it has to keep there.
#ifndef ARCTALLY_PLUGIN_BLOCKS_SPOTS_H
#define ARCTALLY_PLUGIN_BLOCKS_SPOTS_H

#include "flow_graph.h"

struct Spot {
    rtx_insn *after = nullptr; // null if there is no such spot
    HARD_REG_SET live = {};
    int price = 0;
};

// The cheapest spot in each block, and on each edge that falls into a label.
struct Spots {
    std::vector<Spot> in_blocks, on_edges;
    // In each block, the last instruction after which a hook has nothing to keep, if there is one.
    std::set<const rtx_insn *> for_loads;
};

Spots find_spots(const FlowGraph &graph);

#endif
