#include "stretches.h"

#include "line_starts.h"
#include "plugin/arch.h"

namespace
{

bool falls_into_padding(const FlowGraph &graph, const Edge &edge)
{
    rtx_insn *head = graph.blocks[edge.to].head;
    return arch::padding_instructions() && edge.kind != Edge::JUMPS && LABEL_P(head) &&
           label_to_alignment(head).levels[0].log > 0;
}

class Cutter
{
public:
    std::vector<Stretch> stretches;

    Cutter(const FlowGraph &graph, const Placement &placement, const Listing &listing)
        : graph_(graph), placement_(placement), pieces_(graph.blocks.size())
    {
        std::vector<std::set<int>> lines(graph.blocks.size()), hosts(lines.size());

        for (size_t i = 0; i < graph.blocks.size(); i++) {
            for (rtx_insn *insn : graph.blocks[i].insns)
                if (listing.count(INSN_UID(insn)))
                    extend(pieces_[i], insn, listing.at(INSN_UID(insn)));
            for (const Piece &piece : pieces_[i])
                lines[i].insert(piece.lines.begin(), piece.lines.end());
            if (!graph.blocks[i].insns.empty()) {
                std::vector<int> last = lines_of(graph.blocks[i].insns.back());
                hosts[i].insert(last.begin() + !last.empty(), last.end());
            }
        }
        LineStarts starts(graph, std::move(lines), hosts);
        for (size_t i = 0; i < graph.blocks.size(); i++)
            add_block(static_cast<int>(i), starts);
    }

private:
    struct Piece {
        Listed code;
        std::vector<int> lines; // the innermost first, and then those that it was inlined at
        bool calls_symbol = false;
    };

    const FlowGraph &graph_;
    const Placement &placement_;
    std::vector<std::vector<Piece>> pieces_;
    // Each inlined copy of a line has a number of its own.
    std::map<std::tuple<tree, const char *, int>, int> line_numbers_;

    int number_of(tree copy, location_t location)
    {
        expanded_location place = expand_location(location);
        return line_numbers_
            .emplace(std::make_tuple(copy, place.file, place.line), line_numbers_.size())
            .first->second;
    }

    std::vector<int> lines_of(const rtx_insn *insn)
    {
        location_t location = INSN_LOCATION(insn);
        std::vector<int> lines;

        if (!INSN_HAS_LOCATION(insn) || LOCATION_LINE(location) == 0)
            return lines;
        for (tree scope = insn_scope(insn); scope && TREE_CODE(scope) == BLOCK;
             scope = BLOCK_SUPERCONTEXT(scope))
            if (inlined_function_outer_scope_p(scope)) {
                lines.push_back(number_of(scope, location));
                location = BLOCK_SOURCE_LOCATION(scope);
            }
        lines.push_back(number_of(NULL_TREE, location));
        return lines;
    }

    void extend(std::vector<Piece> &pieces, rtx_insn *insn, const Listed &code)
    {
        std::vector<int> lines = lines_of(insn);
        bool calls_symbol = CALL_P(insn) && get_call_rtx_from(insn) && names_its_callee(insn);

        for (auto piece = pieces.rbegin(); piece != pieces.rend() && !code.is_opaque; ++piece)
            if (piece->lines == lines && !piece->code.is_opaque &&
                piece->code.instructions < UINT16_MAX / 2) {
                piece->code.instructions += code.instructions;
                piece->code.address = calls_symbol ? code.address : piece->code.address;
                piece->calls_symbol |= calls_symbol;
                return;
            }
        pieces.push_back({code, lines, calls_symbol});
    }

    void add(int block, int flow, Stretch stretch)
    {
        stretch.flow = flow;
        stretch.flags |= graph_.blocks[block].is_in_cold_code ? ARCTALLY_STRETCH_IS_COLD : 0;
        if (flow == no_flow)
            return;
        // A probe loop can have more instructions than one record holds.
        unsigned rest = stretch.instructions - std::min<unsigned>(stretch.instructions, UINT16_MAX);
        stretch.instructions -= rest;
        stretches.push_back(stretch);
        stretch.lines_begun = 0;
        stretch.flags &= ~ARCTALLY_STRETCH_CALLS_SYMBOL;
        for (; rest > 0; rest -= stretch.instructions) {
            stretch.instructions = std::min<unsigned>(rest, UINT16_MAX);
            stretches.push_back(stretch);
        }
    }

    // Padding goes with the line before it, as in the line table.
    void add_padding(int block)
    {
        for (int edge : graph_.blocks[block].in)
            if (falls_into_padding(graph_, graph_.edges[edge]) && !stretches.empty() &&
                graph_.blocks[block].is_in_cold_code ==
                    ((stretches.back().flags & ARCTALLY_STRETCH_IS_COLD) != 0))
                add(block, placement_.of_edges[edge],
                    {stretches.back().address, arch::padding_instructions(),
                     ARCTALLY_STRETCH_HAS_NO_LINE});
    }

    void add_block(int block, const LineStarts &starts)
    {
        std::set<int> met;

        add_padding(block);
        for (const Piece &piece : pieces_[block]) {
            Stretch stretch = {
                piece.code.address, piece.code.instructions,
                (piece.code.is_opaque ? unsigned{ARCTALLY_STRETCH_IS_OPAQUE} : 0U) |
                    (piece.calls_symbol ? unsigned{ARCTALLY_STRETCH_CALLS_SYMBOL} : 0U) |
                    (piece.lines.empty() ? unsigned{ARCTALLY_STRETCH_HAS_NO_LINE} : 0U)};
            if (!piece.lines.empty() && !met.count(piece.lines[0]))
                for (int edge : starts.edges_that_begin(piece.lines[0], block))
                    add(block, placement_.of_edges[edge], {piece.code.address, 0, 0, 1});
            for (unsigned depth = 0; depth < std::min<size_t>(piece.lines.size(), UINT8_MAX);
                 depth++) {
                if (met.count(piece.lines[depth]) || !starts.begins(piece.lines[depth], block))
                    continue;
                if (depth == stretch.lines_begun)
                    stretch.lines_begun++;
                else
                    add(block, placement_.of_blocks[block],
                        {piece.code.address, 0, ARCTALLY_STRETCH_BEGINS_LAST_ONLY, depth + 1});
            }
            met.insert(piece.lines.begin(), piece.lines.end());
            add(block, placement_.of_blocks[block], stretch);
        }
    }
};

} // namespace

std::vector<bool> edges_for_stretches(const FlowGraph &graph)
{
    std::vector<bool> wanted(graph.edges.size());
    for (size_t i = 0; i < wanted.size(); i++)
        wanted[i] = !optimize || falls_into_padding(graph, graph.edges[i]);
    return wanted;
}

std::vector<Stretch> list_stretches(const FlowGraph &graph, const Placement &placement,
                                    const Listing &listing)
{
    return Cutter(graph, placement, listing).stretches;
}
