// Flow is pushed from each source in turn along shortest paths. The nodes that a failed search has
// visited can never reach a sink again, and form the sources' side of the minimum cut.
#include "min_cut.h"

const int64_t MinCut::priceless;

int MinCut::add_node()
{
    nodes_.emplace_back();
    return static_cast<int>(nodes_.size()) - 1;
}

int MinCut::add_source(int64_t price)
{
    int node = add_node();
    nodes_[node].is_source = true;
    nodes_[node].price = nodes_[node].unused = price;
    return node;
}

int MinCut::add_sink(int64_t price)
{
    int node = add_node();
    nodes_[node].is_sink = true;
    nodes_[node].price = nodes_[node].unused = price;
    return node;
}

int MinCut::add_passage(int from, int64_t price)
{
    int node = add_node();
    nodes_[node].passage_from = from;
    add_edge(from, node, price);
    return node;
}

void MinCut::add_edge(int from, int to, int64_t price)
{
    nodes_[from].edges.push_back(static_cast<int>(edges_.size()));
    edges_.push_back({to, price});
    nodes_[to].edges.push_back(static_cast<int>(edges_.size()));
    edges_.push_back({from, 0});
}

bool MinCut::push_from(int source)
{
    std::vector<int> queue = {source};
    nodes_[source].seen_in = ++searches_;

    for (size_t next = 0; next < queue.size(); next++) {
        Node &node = nodes_[queue[next]];
        if (node.is_sink && node.unused > 0) {
            int64_t flow = std::min(node.unused, nodes_[source].unused);
            for (int at = queue[next]; at != source; at = edges_[nodes_[at].came_by ^ 1].to)
                flow = std::min(flow, edges_[nodes_[at].came_by].room);
            for (int at = queue[next]; at != source; at = edges_[nodes_[at].came_by ^ 1].to) {
                edges_[nodes_[at].came_by].room -= flow;
                edges_[nodes_[at].came_by ^ 1].room += flow;
            }
            node.unused -= flow;
            nodes_[source].unused -= flow;
            return true;
        }
        steps_left_ -= static_cast<int64_t>(node.edges.size());
        for (int edge : node.edges) {
            Node &neighbour = nodes_[edges_[edge].to];
            if (edges_[edge].room > 0 && !neighbour.is_stranded && neighbour.seen_in != searches_) {
                neighbour.seen_in = searches_;
                neighbour.came_by = edge;
                queue.push_back(edges_[edge].to);
            }
        }
    }
    for (int node : queue)
        nodes_[node].is_stranded = true;
    return false;
}

void MinCut::solve()
{
    const int64_t steps_per_edge = 400;

    steps_left_ = steps_per_edge * static_cast<int64_t>(edges_.size() + 1);
    for (int i = 0; i < static_cast<int>(nodes_.size()); i++)
        while (nodes_[i].is_source && nodes_[i].unused > 0 && !nodes_[i].is_stranded &&
               steps_left_ > 0 && push_from(i))
            continue;
    for (Node &node : nodes_)
        node.is_stranded |= steps_left_ <= 0;
}

bool MinCut::is_cut(int index) const
{
    const Node &node = nodes_[index];

    if (node.is_sink)
        return node.is_stranded;
    return !node.is_stranded &&
           (node.is_source || (node.passage_from >= 0 && nodes_[node.passage_from].is_stranded));
}

Partition MinCut::parts_beyond_cut() const
{
    Partition parts(nodes_.size());
    std::vector<bool> is_queued(nodes_.size());
    std::vector<int> queue;

    for (int i = 0; i < static_cast<int>(nodes_.size()); i++)
        if (nodes_[i].is_sink)
            queue.push_back(i);
    for (size_t next = 0; next < queue.size(); next++)
        for (int edge : nodes_[queue[next]].edges) {
            int from = edges_[edge].to;
            if (edge % 2 == 0 || nodes_[from].is_stranded || nodes_[queue[next]].is_stranded)
                continue;
            parts.join(from, queue[next]);
            if (!is_queued[from])
                queue.push_back(from);
            is_queued[from] = true;
        }
    return parts;
}
