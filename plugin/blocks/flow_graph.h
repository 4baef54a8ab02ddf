// The current function's finished code as blocks and edges. GCC has dropped its own graph by now,
// and that one's blocks run on past calls, which may not return.
#ifndef ARCTALLY_PLUGIN_BLOCKS_FLOW_GRAPH_H
#define ARCTALLY_PLUGIN_BLOCKS_FLOW_GRAPH_H

#include "plugin/emit/frequency.h"

struct Edge {
    // What RESUMES after a call, or after an instruction that can throw, may be more or less than
    // what got there.
    enum Kind { FALLS, JUMPS, RESUMES };

    int from, to;
    Kind kind;
};

struct Block {
    rtx_insn *head = nullptr; // its label, or else what stands before it
    std::vector<rtx_insn *> insns;
    std::vector<int> in, out;       // edges
    bool is_entered_unseen = false; // by a call, an exception or a computed jump
    bool may_leave = false;         // by no edge, or by one that RESUMES
    bool jumps_unseen = false;      // to any block that is entered unseen
    bool is_in_cold_code = false;
    Frequency frequency = once;
};

// Both are in the order of the code.
struct FlowGraph {
    std::vector<Block> blocks;
    std::vector<Edge> edges;
};

FlowGraph current_flow_graph();

#endif
