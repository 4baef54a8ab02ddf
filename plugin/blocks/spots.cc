#include "spots.h"

#include "plugin/arch.h"

namespace
{

void forget_if_overwritten(rtx target, const_rtx setter, void *live)
{
    if (!REG_P(target) || target != SET_DEST(setter))
        return;
    remove_from_hard_reg_set(static_cast<HARD_REG_SET *>(live), GET_MODE(target), REGNO(target));
}

void step_back(rtx_insn *insn, HARD_REG_SET &live)
{
    note_stores(insn, forget_if_overwritten, &live);
    if (CALL_P(insn)) {
        live &= ~insn_callee_abi(insn).full_reg_clobbers();
        for (rtx use = CALL_INSN_FUNCTION_USAGE(insn); use; use = XEXP(use, 1))
            note_uses(&XEXP(use, 0), record_hard_reg_uses, &live);
    }
    note_uses(&PATTERN(insn), record_hard_reg_uses, &live);
}

// With -fipa-ra, a caller may rely on any register that the function leaves alone. So all count as
// live at its end, but for those that every hook may change.
class Liveness
{
public:
    explicit Liveness(const FlowGraph &graph) : graph_(graph), at_start_(graph.blocks.size())
    {
        SET_HARD_REG_SET(at_exit_);
        CLEAR_HARD_REG_BIT(at_exit_, arch::flags_register());
        for (unsigned number : arch::scratch_registers())
            CLEAR_HARD_REG_BIT(at_exit_, number);
        for (bool has_changed = true; has_changed;) {
            has_changed = false;
            for (size_t i = graph.blocks.size(); i-- > 0;)
                has_changed |= update(i);
        }
    }

    const HARD_REG_SET &at_start(size_t block) const { return at_start_[block]; }

    HARD_REG_SET at_end(const Block &block) const
    {
        HARD_REG_SET live = block.jumps_unseen ? at_unseen_entries_ : HARD_REG_SET{};
        for (int edge : block.out)
            live |= at_start_[graph_.edges[edge].to];
        return block.may_leave ? live | at_exit_ : live;
    }

private:
    const FlowGraph &graph_;
    std::vector<HARD_REG_SET> at_start_;
    HARD_REG_SET at_exit_ = {}, at_unseen_entries_ = {};

    bool update(size_t index)
    {
        const Block &block = graph_.blocks[index];
        HARD_REG_SET live = at_end(block);

        for (auto insn = block.insns.rbegin(); insn != block.insns.rend(); ++insn)
            step_back(*insn, live);
        if (block.is_entered_unseen && LABEL_P(block.head))
            at_unseen_entries_ |= live;
        std::swap(live, at_start_[index]);
        return live != at_start_[index];
    }
};

// The instructions that no hook may follow. One asm statement can leave a register to the next
// without saying so, and any store makes an exclusive sequence fail.
std::set<const rtx_insn *> unbreakable_instructions(const FlowGraph &graph)
{
    std::set<const rtx_insn *> found;
    bool is_exclusive = false;

    for (const Block &block : graph.blocks) {
        auto asm_left = std::count_if(block.insns.begin(), block.insns.end(), has_asm_text);
        bool has_met_asm = false;
        if (is_exclusive)
            found.insert(block.head);
        for (const rtx_insn *insn : block.insns) {
            has_met_asm |= has_asm_text(insn);
            asm_left -= has_asm_text(insn);
            is_exclusive = arch::is_exclusive_after(insn, is_exclusive);
            if (is_exclusive || (has_met_asm && asm_left > 0))
                found.insert(insn);
        }
    }
    return found;
}

Spot spot_after(rtx_insn *insn, const HARD_REG_SET &live)
{
    HARD_REG_SET kept = live | ~crtl->abi->full_reg_clobbers();
    return {insn, kept, arch::block_hook_price(kept)};
}

// From the last to the first.
std::vector<Spot> spots_in(const Block &block, HARD_REG_SET live,
                           const std::set<const rtx_insn *> &barred)
{
    std::vector<Spot> spots;
    rtx_insn *last = block.insns.empty() ? block.head : block.insns.back();

    if (!barred.count(last) && !JUMP_P(last) && !block.may_leave)
        spots.push_back(spot_after(last, live));
    for (size_t i = block.insns.size(); i-- > 0 && !arch::must_come_first(block.insns[i]);) {
        step_back(block.insns[i], live);
        if (!barred.count(i ? block.insns[i - 1] : block.head))
            spots.push_back(spot_after(PREV_INSN(block.insns[i]), live));
    }
    return spots;
}

bool is_cheaper(const Spot &one, const Spot &other)
{
    return one.price < other.price;
}

} // namespace

Spots find_spots(const FlowGraph &graph)
{
    Liveness liveness(graph);
    std::set<const rtx_insn *> barred = unbreakable_instructions(graph);
    Spots spots;

    for (const Block &block : graph.blocks) {
        std::vector<Spot> all = spots_in(block, liveness.at_end(block), barred);
        // Of equal spots the first is best for a counter, since a fault further on may end the
        // block.
        auto first = std::min_element(all.rbegin(), all.rend(), is_cheaper);
        auto last = std::min_element(all.begin(), all.end(), is_cheaper);
        spots.in_blocks.push_back(all.empty() ? Spot() : *first);
        if (!all.empty() && last->price == arch::block_hook_price(HARD_REG_SET{}))
            spots.for_loads.insert(last->after);
    }
    for (const Edge &edge : graph.edges) {
        const Block &from = graph.blocks[edge.from];
        bool has_spot = edge.kind != Edge::JUMPS && !from.insns.empty() &&
                        !barred.count(from.insns.back()) && LABEL_P(graph.blocks[edge.to].head);
        spots.on_edges.push_back(
            has_spot ? spot_after(from.insns.back(), liveness.at_start(edge.to)) : Spot());
    }
    return spots;
}
