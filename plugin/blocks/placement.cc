#include "placement.h"

#include "plugin/arch.h"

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

    // An arbitrary flow, by arc. Two arcs agree in it only if they agree in every run.
    std::vector<uint64_t> sample_flow() const
    {
        std::mt19937_64 random; // NOLINT(cert-msc32-c,cert-msc51-cpp): builds have to be repeatable
        std::vector<uint64_t> values(arcs.size()), surplus(in.size());
        std::vector<int> order = {outside}, tree_arc(in.size(), -1);

        for (size_t next = 0; next < order.size(); next++)
            for (int arc : out[order[next]]) {
                int to = arcs[arc].to;
                if (to != outside && tree_arc[to] < 0) {
                    tree_arc[to] = arc;
                    order.push_back(to);
                } else {
                    values[arc] = random();
                    surplus[to] += values[arc];
                    surplus[order[next]] -= values[arc];
                }
            }
        for (size_t i = order.size(); --i > 0;) {
            int arc = tree_arc[order[i]];
            values[arc] = -surplus[order[i]];
            surplus[arcs[arc].from] += surplus[order[i]];
        }
        return values;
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

// Arcs that always have the same count, so that one counter serves them all.
struct Family {
    static const int priceless = INT_MAX / 4;

    Flow source = {Flow::HOOK};
    int price = priceless;
    bool is_wanted = false, is_settled = false;
    std::vector<std::vector<int>> sums; // each lists families that add up to this one
    int flow = no_flow;
};

class Placer
{
public:
    Placement placement;

    Placer(const FlowGraph &graph, const std::vector<bool> &wanted_edges, bool has_entry_hook)
        : network_(graph)
    {
        Spots spots = find_spots(graph);

        find_families();
        if (has_entry_hook)
            offer(network_.of_blocks[0], {Flow::ENTRY}, 0);
        for (size_t i = 0; i < graph.blocks.size(); i++)
            offer_block(network_.of_blocks[i], graph.blocks[i], spots.in_blocks[i]);
        for (size_t i = 0; i < graph.edges.size(); i++) {
            offer_spot(network_.of_edges[i], spots.on_edges[i]);
            families_[family_of_[network_.of_edges[i]]].is_wanted |= wanted_edges[i];
        }
        for (size_t node = Network::outside + 1; node < network_.in.size(); node++) {
            note_sum(network_.in[node], network_.out[node]);
            note_sum(network_.out[node], network_.in[node]);
        }

        for (Family &family : families_)
            if (family.is_wanted)
                settle(family);
        for (int arc : network_.of_blocks)
            placement.of_blocks.push_back(families_[family_of_[arc]].flow);
        for (int arc : network_.of_edges)
            placement.of_edges.push_back(families_[family_of_[arc]].flow);
    }

private:
    Network network_;
    std::vector<Family> families_;
    std::vector<int> family_of_;

    void find_families()
    {
        std::map<uint64_t, int> numbers;
        for (uint64_t value : network_.sample_flow())
            family_of_.push_back(numbers.emplace(value, numbers.size()).first->second);
        families_.resize(numbers.size());
    }

    void offer(int arc, const Flow &source, int price)
    {
        Family &family = families_[family_of_[arc]];
        if (price >= family.price)
            return;
        family.source = source;
        family.price = price;
    }

    void offer_spot(int arc, const Spot &spot)
    {
        if (spot.after)
            offer(arc, {Flow::HOOK, spot}, spot.price);
    }

    void offer_block(int arc, const Block &block, const Spot &spot)
    {
        rtx_insn *last = block.insns.empty() ? nullptr : block.insns.back();

        families_[family_of_[arc]].is_wanted |= last != nullptr;
        offer_spot(arc, spot);
        if (last && arch::is_counted_call(last) && names_its_callee(last))
            offer(arc, {Flow::CALL, {}, last}, 0);
    }

    void note_sum(const std::vector<int> &whole, const std::vector<int> &parts)
    {
        if (whole.size() != 1 || parts.size() < 2)
            return;
        std::vector<int> terms(parts.size());
        std::transform(parts.begin(), parts.end(), terms.begin(),
                       [&](int arc) { return family_of_[arc]; });
        families_[family_of_[whole[0]]].sums.push_back(terms);
    }

    // A part runs less often than the whole, so its hook counts for half.
    int64_t extra_price(const std::vector<int> &terms) const
    {
        int64_t price = 0;
        for (int term : terms) {
            const Family &part = families_[term];
            bool is_needed_anyway = part.is_wanted && part.price < Family::priceless;
            if (part.flow == no_flow && !is_needed_anyway)
                price += part.price < Family::priceless ? part.price : 2 * Family::priceless;
        }
        return (price + 1) / 2;
    }

    int add_flow(const Flow &flow)
    {
        placement.flows.push_back(flow);
        return static_cast<int>(placement.flows.size()) - 1;
    }

    // NOLINTNEXTLINE(misc-no-recursion): each part is smaller than its whole
    int settle(Family &family)
    {
        const std::vector<int> *best = nullptr;
        int64_t least = family.price;

        if (family.is_settled)
            return family.flow;
        family.is_settled = true;
        for (const std::vector<int> &terms : family.sums)
            if (extra_price(terms) < least + (least > 0 && least < Family::priceless)) {
                least = extra_price(terms);
                best = &terms;
            }
        if (!best)
            return family.flow = least < Family::priceless ? add_flow(family.source) : no_flow;

        int sum = settle(families_[best->front()]);
        for (size_t i = 1; i < best->size(); i++)
            sum = add_flow({Flow::SUM, {}, nullptr, sum, settle(families_[(*best)[i]])});
        return family.flow = sum;
    }
};

} // namespace

Placement place_counters(const FlowGraph &graph, const std::vector<bool> &wanted_edges,
                         bool has_entry_hook)
{
    return Placer(graph, wanted_edges, has_entry_hook).placement;
}
