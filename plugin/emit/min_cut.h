// The cheapest way to part the sources of a directed graph from its sinks, where only sources and
// sinks have a price.
#ifndef ARCTALLY_PLUGIN_EMIT_MIN_CUT_H
#define ARCTALLY_PLUGIN_EMIT_MIN_CUT_H

#include "plugin/gcc.h"

class MinCut
{
public:
    static const int64_t priceless = INT64_MAX / 2;

    int add_node();
    // Each of these is a new node.
    int add_source(int64_t price);
    int add_sink(int64_t price);
    void add_edge(int from, int to);

    // On a graph too tangled to solve quickly, it cuts every sink.
    void solve();
    // For a source or a sink.
    bool is_cut(int node) const;
    // For each node, whether edges lead to it from `start`.
    std::vector<bool> reached_from(int start) const;

private:
    struct Edge {
        int to;
        int64_t room; // an even index goes forwards, and the next one back
    };

    struct Node {
        int64_t price = 0, unused = 0; // of a source or a sink
        bool is_source = false, is_sink = false;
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
