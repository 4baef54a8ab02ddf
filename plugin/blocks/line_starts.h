// Where a run of a source line begins. Without optimization that is gcov's rule: control comes from
// another line, or goes round a loop within the line. An optimizer shuffles lines together and
// copies them, so there a run begins in each block that no other block of the line leads to, within
// one round of the line's deepest loop. A loop of a function that is inlined at the line is not the
// line's.
#ifndef ARCTALLY_PLUGIN_BLOCKS_LINE_STARTS_H
#define ARCTALLY_PLUGIN_BLOCKS_LINE_STARTS_H

#include "flow_graph.h"

class LineStarts
{
public:
    // `lines` has those of each block, by any numbers, and `hosts` those that its last instruction
    // is inlined at.
    LineStarts(const FlowGraph &graph, std::vector<std::set<int>> lines,
               const std::vector<std::set<int>> &hosts);

    // Whether one begins each time that the block runs.
    bool begins(int line, int block) const;
    // If not, the edges into the block on which one does.
    std::vector<int> edges_that_begin(int line, int block) const;

private:
    const FlowGraph &graph_;
    std::vector<std::set<int>> lines_;
    std::vector<std::set<int>>
        loop_hosts_; // by block: the lines that a loop around it is inlined at
    // By block. Only an edge that closes a loop does not lead to a higher rank.
    std::vector<int> rank_, loop_depth_, rank_of_loop_;
    std::map<int, int> lowest_rank_, deepest_loop_; // by line

    void rank_blocks();
    std::set<int> loop_of(int header) const;
    void mark_loop(int header, const std::vector<std::set<int>> &hosts);
    bool closes_loop(const Edge &edge) const { return rank_[edge.to] <= rank_[edge.from]; }
    bool is_loop_within(int line, const Edge &closing) const;
    bool follows_its_line(int line, int block) const;
};

#endif
