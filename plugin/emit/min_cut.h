// The cheapest way to part the sources of a directed graph from its sinks. Sources, sinks and edges
// can each have a price.
#ifndef ARCTALLY_PLUGIN_EMIT_MIN_CUT_H
#define ARCTALLY_PLUGIN_EMIT_MIN_CUT_H

#include "plugin/partition.h"

class MinCut
{
public:
    static const int64_t priceless = INT64_MAX / 2;

    int add_node();
    // Each of these is a new node.
    int add_source(int64_t price);
    int add_sink(int64_t price);
    // A new node, which is cut by cutting the one edge that leads to it.
    int add_passage(int from, int64_t price);
    void add_edge(int from, int to, int64_t price = priceless);

    // On a graph too tangled to solve quickly, it cuts every sink.
    void solve();
    // For a source, a sink or a passage.
    bool is_cut(int node) const;
    // Joins the nodes of each path that leads from a cut, or from a node with no way in, to a sink.
    Partition parts_beyond_cut() const;

private:
    struct Edge {
        int to;
        int64_t room; // an even index goes forwards, and the next one back
    };

    struct Node {
        int64_t price = 0, unused = 0; // of a source or a sink
        bool is_source = false, is_sink = false;
        int passage_from = -1;
        bool is_stranded = false; // an uncut source reaches it
        int seen_in = 0, came_by = -1;
        std::vector<int> edges;
    };

    std::vector<Node> nodes_;
    std::vector<Edge> edges_;
    int searches_ = 0;
    int64_t steps_left_ = 0;

    bool push_from(int source);
};

#endif
