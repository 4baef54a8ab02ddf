#include "block_register.h"

#include "min_cut.h"
#include "plugin/arch.h"
#include "plugin/identity.h"

namespace
{

// By DECL_UID, the compiled functions that at no moment leave anything in the register but what
// they found there, or else their own block. The value says whether they have a hook that loads it.
std::map<unsigned, bool> keepers;

cgraph_node *direct_callee(rtx_insn *call)
{
    rtx target = get_call_rtx_from(call) ? *call_target(call) : NULL_RTX;
    tree decl = target && SYMBOL_REF_P(target) ? SYMBOL_REF_DECL(target) : NULL_TREE;
    return decl && TREE_CODE(decl) == FUNCTION_DECL ? cgraph_node::get(decl) : nullptr;
}

// Whatever GCC takes for granted, --wrap, objcopy and a second definition can all send the calls of
// a public function elsewhere.
bool can_be_replaced(tree decl)
{
    return TREE_PUBLIC(decl);
}

// mcount, and whatever is patched in at run time, are not in the instruction stream.
bool has_unseen_code()
{
    return crtl->profile || crtl->patch_area_size || flag_live_patching;
}

// Follows the register from each place where it stops holding the block (a source) to each that
// needs it (a sink).
class Analysis
{
public:
    Analysis(tree decl, const std::set<const rtx_insn *> &users, const rtx_insn *uncounted)
        : users_(users), uncounted_(uncounted), group_(counter_group(decl)),
          reg_(gen_rtx_REG(Pmode, arch::block_register()))
    {
        unknown_ = graph_.add_source(MinCut::priceless);
        odd_jumps_ = graph_.add_node();
        now_ = entry_ = graph_.add_node();
        link_unseen_jumps();
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
            visit(insn);
        graph_.solve();
    }

    bool has_hooks = false;
    bool loses_block = false;

    BlockPlan plan(bool has_entry_hook) const
    {
        BlockPlan plan;
        for (const Place &place : places_)
            if (graph_.is_cut(place.node))
                (place.is_after ? plan.loads_after : plan.loads_before)[place.insn] =
                    place.frequency;
        if (!has_entry_hook)
            supply_first_calls(plan);
        return plan;
    }

private:
    // The value of now_ where no load is needed: the register holds the block, or the code is
    // unreachable.
    static const int has_block = -1;

    struct Place {
        const rtx_insn *insn;
        int node;
        Frequency frequency;
        bool is_after;
    };

    const std::set<const rtx_insn *> &users_;
    const rtx_insn *uncounted_;
    std::string group_;
    rtx reg_;
    MinCut graph_;
    int entry_, unknown_, odd_jumps_, now_;
    Frequency frequency_ = once;
    std::map<const_rtx, int> labels_;
    std::vector<Place> places_;

    // The first hook on each path needs a load.
    void supply_first_calls(BlockPlan &plan) const
    {
        std::vector<bool> is_first = graph_.reached_from(entry_);
        std::map<const rtx_insn *, Frequency> loads;
        Frequency price_apart = 0;

        for (const Place &place : places_)
            if (is_first[place.node] && !graph_.is_cut(place.node)) {
                loads[place.insn] = place.frequency;
                price_apart += place.frequency + price_of_size;
            }
        plan.loads_at_entry = price_apart > once + price_of_size;
        if (!plan.loads_at_entry)
            plan.loads_before.insert(loads.begin(), loads.end());
    }

    int node_of(const_rtx label)
    {
        auto found = labels_.find(label);
        return found != labels_.end() ? found->second : labels_[label] = graph_.add_node();
    }

    void flow(int from, int to)
    {
        if (from != has_block)
            graph_.add_edge(from, to);
    }

    // Exceptions, longjmp and computed gotos can come from elsewhere.
    void link_unseen_jumps()
    {
        for (unsigned i = 0; i < vec_safe_length(forced_labels); i++)
            flow(unknown_, node_of((*forced_labels)[i]));
        for (rtx_insn_list *list = nonlocal_goto_handler_labels; list; list = list->next())
            flow(unknown_, node_of(list->insn()));
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
            if (LABEL_P(insn) && (LABEL_PRESERVE_P(insn) || LABEL_ALT_ENTRY_P(insn)))
                flow(unknown_, node_of(insn));
            else if (JUMP_TABLE_DATA_P(insn))
                follow_labels_in(PATTERN(insn), odd_jumps_);
            else if (NONJUMP_INSN_P(insn))
                follow_labels_in(PATTERN(insn), unknown_);
        }
    }

    void follow_labels_in(const_rtx pattern, int from)
    {
        subrtx_iterator::array_type parts;
        FOR_EACH_SUBRTX (part, parts, pattern, ALL)
            if (*part && GET_CODE(*part) == LABEL_REF)
                flow(from, node_of(label_ref_label(*part)));
    }

    void need_block(rtx_insn *insn)
    {
        has_hooks = true;
        if (now_ == has_block)
            return;
        int sink = graph_.add_sink(frequency_ + price_of_size);
        graph_.add_edge(now_, sink);
        places_.push_back({insn, sink, frequency_, false});
    }

    bool keeps_block(rtx_insn *call) const
    {
        cgraph_node *named = direct_callee(call);
        tree callee = named ? named->ultimate_alias_target()->decl : NULL_TREE;

        if (!flag_ipa_ra || !callee || can_be_replaced(named->decl) ||
            !arch::hook_leaves_block(call))
            return false;
        auto known = keepers.find(DECL_UID(callee));
        return known != keepers.end() && (!known->second || counter_group(callee) == group_);
    }

    static bool has_room_after(rtx_insn *call)
    {
        rtx_insn *next = next_nonnote_nondebug_insn(call);
        return arch::is_real_call(call) && arch::hook_leaves_block(call) &&
               !find_reg_note(call, REG_SETJMP, NULL_RTX) && next && !BARRIER_P(next) &&
               !(INSN_P(next) && arch::must_come_first(next));
    }

    void visit_call(rtx_insn *call)
    {
        bool is_counted = arch::is_counted_call(call);
        bool keeps = is_counted && keeps_block(call);

        if (is_counted && call != uncounted_)
            need_block(call);
        loses_block |= !keeps;
        if (!keeps || call != uncounted_)
            now_ = keeps ? has_block : unknown_;
        if (!keeps && has_room_after(call)) {
            now_ = graph_.add_source(frequency_ + price_of_size);
            places_.push_back({call, now_, frequency_, true});
        }
    }

    void visit_jump(rtx_insn *jump)
    {
        rtx_jump_table_data *table = nullptr;

        if (tablejump_p(jump, nullptr, &table))
            follow_labels_in(PATTERN(table), now_);
        else if (!returnjump_p(jump) && !any_condjump_p(jump) && !simplejump_p(jump))
            flow(unknown_, odd_jumps_); // it may go through any table
        follow_labels_in(PATTERN(jump), now_);
    }

    // An asm may use a scratch register without saying so, and get away with it in a plain build.
    bool may_overwrite(const rtx_insn *insn) const
    {
        rtx body = PATTERN(insn);
        return GET_CODE(body) == ASM_INPUT || asm_noperands(body) >= 0 ||
               refers_to_regno_p(REGNO(reg_), body) || reg_set_p(reg_, insn);
    }

    void visit(rtx_insn *insn)
    {
        if (NOTE_INSN_BASIC_BLOCK_P(insn)) {
            frequency_ = frequency_after(insn, frequency_);
        } else if (LABEL_P(insn)) {
            flow(now_, node_of(insn));
            now_ = node_of(insn);
        } else if (BARRIER_P(insn)) {
            now_ = has_block;
        } else if (CALL_P(insn) && arch::emits_call(insn)) {
            visit_call(insn);
        } else if (users_.count(insn)) {
            need_block(insn);
            now_ = has_block;
        } else if (NONDEBUG_INSN_P(insn)) {
            if (may_overwrite(insn)) {
                now_ = unknown_;
                loses_block = true;
            }
            if (JUMP_P(insn))
                visit_jump(insn);
        }
    }
};

BlockPlan load_at_every_hook(const std::set<const rtx_insn *> &users)
{
    BlockPlan plan;
    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
        if (arch::is_counted_call(insn) || users.count(insn))
            plan.loads_before[insn] = once;
    return plan;
}

bool may_be_trusted(tree decl)
{
    return flag_ipa_ra && !has_attribute(decl, "noipa") && !cfun->calls_eh_return &&
           !arch::clears_registers(decl);
}

} // namespace

BlockPlan plan_block_loads(tree decl, bool has_entry_hook, bool runs_before_start,
                           const std::set<const rtx_insn *> &users, const rtx_insn *uncounted)
{
    if (arch::block_register() == INVALID_REGNUM || has_unseen_code() || runs_before_start)
        return load_at_every_hook(users);

    Analysis analysis(decl, users, uncounted);
    if (!analysis.loses_block && may_be_trusted(decl))
        keepers[DECL_UID(decl)] = has_entry_hook || analysis.has_hooks;
    return analysis.plan(has_entry_hook);
}
