#include "line_starts.h"

LineStarts::LineStarts(const FlowGraph &graph, std::vector<std::set<int>> lines,
                       const std::vector<std::set<int>> &hosts)
    : graph_(graph), lines_(std::move(lines)), loop_hosts_(lines_.size()),
      rank_(graph.blocks.size()), loop_depth_(rank_.size()), rank_of_loop_(rank_.size())
{
    rank_blocks();
    for (size_t i = 0; optimize && i < lines_.size(); i++)
        mark_loop(static_cast<int>(i), hosts);
    for (size_t i = 0; i < lines_.size(); i++) {
        const Block &block = graph.blocks[i];
        if (!optimize && lines_[i].empty() && block.in.size() == 1)
            lines_[i] = lines_[graph.edges[block.in[0]].from];
        for (int line : lines_[i]) {
            int &lowest = lowest_rank_.emplace(line, rank_[i]).first->second;
            lowest = std::min(lowest, rank_[i]);
            deepest_loop_[line] =
                std::max(deepest_loop_[line], loop_hosts_[i].count(line) ? 0 : loop_depth_[i]);
        }
    }
}

// In reverse postorder, with the code that is entered unseen after all that the entry leads to.
void LineStarts::rank_blocks()
{
    std::vector<size_t> edges_followed(rank_.size());
    std::vector<bool> is_met(rank_.size());
    int ranked = 0;

    for (size_t root = 0; root < rank_.size(); root++) {
        std::vector<int> path, finished;
        if (!is_met[root])
            path.push_back(static_cast<int>(root));
        while (!path.empty()) {
            int block = path.back();
            const std::vector<int> &out = graph_.blocks[block].out;
            is_met[block] = true;
            if (edges_followed[block] == out.size()) {
                finished.push_back(block);
                path.pop_back();
                continue;
            }
            int next = graph_.edges[out[edges_followed[block]++]].to;
            if (!is_met[next])
                path.push_back(next);
        }
        for (auto block = finished.rbegin(); block != finished.rend(); ++block)
            rank_[*block] = ranked++;
    }
}

std::set<int> LineStarts::loop_of(int header) const
{
    std::vector<int> pending;
    std::set<int> met;

    for (int edge : graph_.blocks[header].in)
        if (closes_loop(graph_.edges[edge]))
            pending.push_back(graph_.edges[edge].from);
    while (!pending.empty()) {
        int block = pending.back();
        pending.pop_back();
        if (rank_[block] < rank_[header] || !met.insert(block).second)
            continue;
        for (int edge : graph_.blocks[block].in)
            if (block != header)
                pending.push_back(graph_.edges[edge].from);
    }
    return met;
}

// A loop is inlined at a line if every test that can end it is.
void LineStarts::mark_loop(int header, const std::vector<std::set<int>> &hosts)
{
    std::set<int> loop = loop_of(header);
    std::map<int, size_t> exits_at;
    size_t exits = 0;

    for (int block : loop) {
        const std::vector<int> &out = graph_.blocks[block].out;
        loop_depth_[block]++;
        rank_of_loop_[block] = std::max(rank_of_loop_[block], rank_[header]);
        if (std::all_of(out.begin(), out.end(),
                        [&](int edge) { return loop.count(graph_.edges[edge].to); }))
            continue;
        exits++;
        for (int line : hosts[block])
            exits_at[line]++;
    }
    for (const auto &host : exits_at)
        for (int block : loop)
            if (host.second == exits)
                loop_hosts_[block].insert(host.first);
}

bool LineStarts::is_loop_within(int line, const Edge &closing) const
{
    std::vector<int> pending = {closing.from};
    std::set<int> met;

    while (!pending.empty()) {
        int block = pending.back();
        pending.pop_back();
        if (block == closing.to)
            return true;
        if (lines_[block].count(line) && met.insert(block).second)
            for (int edge : graph_.blocks[block].in)
                pending.push_back(graph_.edges[edge].from);
    }
    return false;
}

// In a huge function the search gives up, and the line may then seem to run less often.
bool LineStarts::follows_its_line(int line, int block) const
{
    const size_t longest_search = 1000;
    int lowest = std::max(lowest_rank_.at(line), rank_of_loop_[block]);
    std::vector<int> pending = {block};
    std::set<int> met;

    while (!pending.empty()) {
        const Block &next = graph_.blocks[pending.back()];
        pending.pop_back();
        for (int index : next.in) {
            const Edge &edge = graph_.edges[index];
            if (closes_loop(edge) || rank_[edge.from] < lowest || !met.insert(edge.from).second)
                continue;
            if (lines_[edge.from].count(line) || met.size() > longest_search)
                return true;
            pending.push_back(edge.from);
        }
    }
    return false;
}

bool LineStarts::begins(int line, int block) const
{
    const std::vector<int> &in = graph_.blocks[block].in;

    if (optimize)
        return loop_depth_[block] == deepest_loop_.at(line) && !loop_hosts_[block].count(line) &&
               !follows_its_line(line, block);
    return std::none_of(in.begin(), in.end(),
                        [&](int edge) { return lines_[graph_.edges[edge].from].count(line); });
}

std::vector<int> LineStarts::edges_that_begin(int line, int block) const
{
    std::vector<int> found;

    if (optimize || begins(line, block))
        return found;
    for (int index : graph_.blocks[block].in) {
        const Edge &edge = graph_.edges[index];
        if (!lines_[edge.from].count(line) || (closes_loop(edge) && is_loop_within(line, edge)))
            found.push_back(index);
    }
    return found;
}
