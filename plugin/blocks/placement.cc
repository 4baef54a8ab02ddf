#include "placement.h"

#include "plugin/arch.h"
#include "plugin/partition.h"

namespace
{

// The graph as a network in which flow is conserved. Each block is an arc from its start to its
// end, and the world outside the function is one more node.
class Network
{
public:
    struct Arc {
        int from, to;
    };

    static const int outside = 0;

    std::vector<Arc> arcs;
    std::vector<std::vector<int>> in, out;
    std::vector<int> of_blocks, of_edges; // their arcs; an edge that RESUMES starts outside

    explicit Network(const FlowGraph &graph) : in(end_of(graph.blocks.size()) - 1), out(in.size())
    {
        for (size_t i = 0; i < graph.blocks.size(); i++) {
            of_blocks.push_back(add(start_of(i), end_of(i)));
            if (graph.blocks[i].is_entered_unseen)
                add(outside, start_of(i));
            if (graph.blocks[i].may_leave)
                add(end_of(i), outside);
        }
        for (const Edge &edge : graph.edges)
            of_edges.push_back(
                add(edge.kind == Edge::RESUMES ? outside : end_of(edge.from), start_of(edge.to)));
        connect(true);
        connect(false);
    }

private:
    static int start_of(size_t block) { return static_cast<int>(2 * block + 1); }
    static int end_of(size_t block) { return static_cast<int>(2 * block + 2); }

    int add(int from, int to)
    {
        out[from].push_back(static_cast<int>(arcs.size()));
        in[to].push_back(static_cast<int>(arcs.size()));
        arcs.push_back({from, to});
        return static_cast<int>(arcs.size()) - 1;
    }

    // Gives every node a way from outside, or to it: a signal ends even an endless loop.
    void connect(bool forwards)
    {
        std::vector<bool> is_reached(in.size());
        std::vector<int> pending;

        for (int start = 0; start < static_cast<int>(in.size()); start++) {
            if (is_reached[start])
                continue;
            if (start != outside)
                forwards ? add(outside, start) : add(start, outside);
            for (pending = {start}, is_reached[start] = true; !pending.empty();) {
                int node = pending.back();
                pending.pop_back();
                for (int arc : forwards ? out[node] : in[node]) {
                    int next = forwards ? arcs[arc].to : arcs[arc].from;
                    if (!is_reached[next])
                        pending.push_back(next);
                    is_reached[next] = true;
                }
            }
        }
    }
};

// How an arc could be counted, and what becomes of it.
struct Choice {
    static const int64_t priceless = INT64_MAX;

    Flow source = {Flow::HOOK};
    int64_t price = priceless;
    bool is_in_tree = false, is_needed = false;
    int flow = no_flow;
};

// How often the edge, which is no jump, is taken.
Frequency frequency_of(const FlowGraph &graph, const Edge &edge)
{
    const Block &from = graph.blocks[edge.from];
    rtx note = !from.insns.empty() && JUMP_P(from.insns.back())
                   ? find_reg_note(from.insns.back(), REG_BR_PROB, NULL_RTX)
                   : NULL_RTX;

    return note ? profile_probability::from_reg_br_prob_note(XINT(note, 0))
                      .invert()
                      .apply(from.frequency)
                : from.frequency;
}

class Placer
{
public:
    Placement placement;

    Placer(const FlowGraph &graph, const Spots &spots, const std::vector<bool> &wanted_edges,
           bool has_entry_hook)
        : network_(graph), choices_(network_.arcs.size()), up_(network_.in.size(), -1),
          depth_(up_.size()), knots_(up_.size()), border_(up_.size())
    {
        if (has_entry_hook)
            offer(network_.of_blocks[0], {Flow::ENTRY}, 0);
        for (size_t i = 0; i < graph.blocks.size(); i++)
            offer_block(network_.of_blocks[i], graph.blocks[i], spots.in_blocks[i]);
        for (size_t i = 0; i < graph.edges.size(); i++) {
            offer_spot(network_.of_edges[i], spots.on_edges[i],
                       frequency_of(graph, graph.edges[i]));
            choices_[network_.of_edges[i]].is_needed = wanted_edges[i];
        }
        choose_tree();
        root_tree();
        tie_knots();
        derive_flows();
        for (int arc : network_.of_blocks)
            placement.of_blocks.push_back(choices_[arc].flow);
        for (int arc : network_.of_edges)
            placement.of_edges.push_back(choices_[arc].flow);
    }

private:
    Network network_;
    std::vector<Choice> choices_;
    // By node: the tree's arc toward the outside, and the distance from there.
    std::vector<int> up_, depth_;
    std::vector<int> order_; // the nodes, each after its parent
    // A cycle of arcs that can't be counted leaves them all unknown. Its nodes make one *knot*,
    // which is led by the highest, and in which flow is still conserved.
    Partition knots_;
    std::vector<std::vector<int>> border_; // by leader: the arcs that enter or leave its knot

    void offer(int arc, const Flow &source, int64_t price)
    {
        if (price >= choices_[arc].price)
            return;
        choices_[arc].source = source;
        choices_[arc].price = price;
    }

    void offer_spot(int arc, const Spot &spot, Frequency frequency)
    {
        if (spot.after)
            offer(arc, {Flow::HOOK, spot}, spot.price * (frequency + price_of_size));
    }

    void offer_block(int arc, const Block &block, const Spot &spot)
    {
        rtx_insn *last = block.insns.empty() ? nullptr : block.insns.back();

        choices_[arc].is_needed = last != nullptr;
        // Nothing says how often an empty block runs.
        offer_spot(arc, last ? spot : Spot(), block.frequency);
        if (last && arch::is_counted_call(last) && names_its_callee(last))
            offer(arc, {Flow::CALL, {}, last}, 0);
    }

    // Of equal arcs the later are derived. Then a thread that dies on its way has run what is
    // counted.
    void choose_tree()
    {
        std::vector<int> dearest(choices_.size());
        Partition parts(up_.size());

        std::iota(dearest.rbegin(), dearest.rend(), 0);
        std::stable_sort(dearest.begin(), dearest.end(),
                         [&](int a, int b) { return choices_[a].price > choices_[b].price; });
        for (int arc : dearest)
            choices_[arc].is_in_tree = choices_[arc].price > 0 &&
                                       parts.join(network_.arcs[arc].from, network_.arcs[arc].to);
    }

    int other_end(int arc, int node) const
    {
        return network_.arcs[arc].from + network_.arcs[arc].to - node;
    }

    // Arcs that cost nothing stay out, so the tree may be several. The outside is the first's root.
    void root_tree()
    {
        for (int root = 0; root < static_cast<int>(up_.size()); root++) {
            if (up_[root] >= 0)
                continue;
            size_t next = order_.size();
            for (order_.push_back(root); next < order_.size(); next++)
                adopt_children(order_[next]);
        }
    }

    void adopt_children(int node)
    {
        for (const auto *arcs : {&network_.in[node], &network_.out[node]})
            for (int arc : *arcs)
                if (choices_[arc].is_in_tree && arc != up_[node]) {
                    int child = other_end(arc, node);
                    up_[child] = arc;
                    depth_[child] = depth_[node] + 1;
                    order_.push_back(child);
                }
    }

    void tie_knots()
    {
        for (size_t arc = 0; arc < choices_.size(); arc++) {
            if (choices_[arc].is_in_tree || choices_[arc].price != Choice::priceless)
                continue;
            int a = knots_.leader(network_.arcs[arc].from);
            for (int b = knots_.leader(network_.arcs[arc].to); a != b; a = knots_.leader(a)) {
                if (depth_[a] < depth_[b])
                    std::swap(a, b);
                knots_.join(a, other_end(up_[a], a));
            }
        }
        for (size_t arc = 0; arc < choices_.size(); arc++) {
            int from = knots_.leader(network_.arcs[arc].from);
            int to = knots_.leader(network_.arcs[arc].to);
            if (from != to)
                for (int knot : {from, to})
                    border_[knot].push_back(static_cast<int>(arc));
        }
    }

    // Whether the arc above the node has to follow from the others of its knot.
    bool derives_at(int node)
    {
        return up_[node] >= 0 && knots_.leader(node) == node && choices_[up_[node]].is_needed;
    }

    int add_flow(const Flow &flow)
    {
        placement.flows.push_back(flow);
        return static_cast<int>(placement.flows.size()) - 1;
    }

    // What goes the other way, less the rest of what goes its own.
    int derive(int arc, int knot)
    {
        auto enters = [&](int each) { return knots_.leader(network_.arcs[each].to) == knot; };
        int flow = no_flow;

        for (Flow::Kind kind : {Flow::SUM, Flow::DIFFERENCE})
            for (int term : border_[knot])
                if (term != arc && (enters(term) == enters(arc)) == (kind == Flow::DIFFERENCE))
                    flow = flow == no_flow
                               ? choices_[term].flow
                               : add_flow({kind, {}, nullptr, flow, choices_[term].flow});
        return flow;
    }

    void derive_flows()
    {
        for (int node : order_)
            if (derives_at(node))
                for (int arc : border_[node])
                    choices_[arc].is_needed = true;
        for (Choice &choice : choices_)
            if (choice.is_needed && !choice.is_in_tree && choice.price != Choice::priceless)
                choice.flow = add_flow(choice.source);
        for (auto node = order_.rbegin(); node != order_.rend(); ++node)
            if (derives_at(*node))
                choices_[up_[*node]].flow = derive(up_[*node], *node);
    }
};

} // namespace

Placement place_counters(const FlowGraph &graph, const Spots &spots,
                         const std::vector<bool> &wanted_edges, bool has_entry_hook)
{
    return Placer(graph, spots, wanted_edges, has_entry_hook).placement;
}
