#include "block_register.h"

#include "frequency.h"
#include "min_cut.h"
#include "plugin/identity.h"

namespace
{

// By DECL_UID, the compiled functions that at no moment leave anything in the register but what
// they found there, or else the block of their shared group. The value says whether they have a
// hook that loads it.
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

// The frequency below which a load is rare enough to be short rather than fast. It is low, because
// GCC's frequencies are guesses, and lower still where a loop can multiply their error.
Frequency limit_of_rarity()
{
    node_frequency of_function = cgraph_node::get(current_function_decl)->frequency;

    if (optimize_size || of_function == NODE_FREQUENCY_UNLIKELY_EXECUTED)
        return INT64_MAX;
    if (of_function == NODE_FREQUENCY_EXECUTED_ONCE)
        return once + 1;
    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
        if (frequency_after(insn, once) > once + once / 10)
            return once / 20;
    return once / 7;
}

// Whether the callee takes so long that a slower hook won't show: it parses a format, or it is one
// of the C library's that may wait.
bool is_slow_call(const rtx_insn *insn)
{
    tree callee = insn && CALL_P(insn) ? called_function(insn) : NULL_TREE;
    return callee && (stdarg_p(TREE_TYPE(callee)) || may_wait(callee));
}

// The labels that only the function's own computed gotos lead to. GCC keeps values in registers
// across those, so we may too. An asm statement might jump there from anywhere.
std::set<const_rtx> targets_of_computed_gotos(const Plan &plan)
{
    std::set<const_rtx> labels;

    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
        if (NONDEBUG_INSN_P(insn) && has_asm_text(insn))
            return {};
    if (plan.do_gotos_stay_inside && !nonlocal_goto_handler_labels && !cfun->calls_setjmp)
        for (unsigned i = 0; i < vec_safe_length(forced_labels); i++)
            labels.insert((*forced_labels)[i]);
    return labels;
}

// A cache is a target's address and its calls.
unsigned counters_needed(const rtx_insn *hooked)
{
    bool has_cache =
        hooked && CALL_P(hooked) && !names_its_callee(hooked) && arch::caches_targets();
    return has_cache ? 2 : 1;
}

// Follows the register from each place where it stops holding the block (a source) to each that
// needs it (a sink).
class Analysis
{
public:
    Analysis(const Plan &plan, const BlockPlaces &blocks, const rtx_insn *uncounted)
        : blocks_(blocks), uncounted_(uncounted), comdat_(counter_group(current_function_decl)),
          reg_(gen_rtx_REG(Pmode, arch::block_register())),
          goto_targets_(targets_of_computed_gotos(plan))
    {
        unknown_ = graph_.add_source(MinCut::priceless);
        odd_jumps_ = graph_.add_node();
        now_ = plan.count_entries ? graph_.add_node() : graph_.add_source(once + price_of_size);
        places_.push_back({nullptr, now_, once, plan.count_entries ? 1U : 0U});
        link_unseen_jumps();
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
            visit(insn);
        graph_.solve();
    }

    bool has_hooks = false;
    bool loses_block = false;

    // The hooks and loads that pass the register to each other make one *span*, and share a group.
    BlockPlan plan(Unit &unit, bool keeps_for_callers) const
    {
        struct Span {
            unsigned size = 0;
            bool is_shared = false;
            Counter next;
        };
        Partition parts = graph_.parts_beyond_cut();
        std::map<int, Span> spans;
        BlockPlan plan;

        for (const auto &handover : handovers_)
            parts.join(handover.first, handover.second);
        for (int node : set_by_callees_)
            spans[parts.leader(node)].is_shared = true;
        for (const Place &place : places_) {
            Span &span = spans[parts.leader(place.node)];
            span.size += place.counters;
            span.is_shared |= keeps_for_callers || load_at(place) == arch::Load::SHORT;
        }
        for (const Place &place : places_) {
            Span &span = spans[parts.leader(place.node)];
            arch::Load load = load_at(place);
            if (!span.size)
                continue;
            if (!span.next.exists())
                span.next = span.is_shared ? unit.take_shared_counters(comdat_, span.size)
                                           : unit.take_counters(comdat_, span.size);
            if (place.counters) {
                plan.counters[place.insn] = span.next;
                span.next.index += place.counters;
            }
            if (load != arch::Load::NONE && place.counters)
                plan.loads_before[place.insn] = load;
            else if (load != arch::Load::NONE)
                plan.loads_after[place.insn] = {load, span.next};
            unit.uses_load_stub |= load == arch::Load::SHORT;
        }
        return plan;
    }

private:
    // The value of now_ in code that can't be reached.
    static const int nowhere = -1;

    // A hook, which may get a load ahead of it; or with no counters, what a load may follow.
    struct Place {
        const rtx_insn *insn;
        int node;
        Frequency frequency;
        unsigned counters;
    };

    const BlockPlaces &blocks_;
    const rtx_insn *uncounted_;
    std::string comdat_;
    rtx reg_;
    std::set<const_rtx> goto_targets_;
    MinCut graph_;
    int unknown_, odd_jumps_, now_;
    Frequency frequency_ = once, rare_below_ = limit_of_rarity();
    std::map<const_rtx, int> labels_;
    std::vector<Place> places_;
    std::vector<std::pair<int, int>> handovers_; // a hook's node, and that of the code after it
    std::vector<int> set_by_callees_;

    // The short load calls a stub. Only the unit's own counters have one, it has to be within a
    // call's reach, and the red zone has to be free.
    arch::Load load_at(const Place &place) const
    {
        if (!graph_.is_cut(place.node))
            return arch::Load::NONE;
        return (place.frequency < rare_below_ || is_slow_call(place.insn)) && comdat_.empty() &&
                       arch::calls_are_direct() &&
                       (place.insn ? arch::is_real_call(const_cast<rtx_insn *>(place.insn))
                                   : optimize > 0)
                   ? arch::Load::SHORT
                   : arch::Load::FAST;
    }

    int node_of(const_rtx label)
    {
        auto found = labels_.find(label);
        return found != labels_.end() ? found->second : labels_[label] = graph_.add_node();
    }

    void flow(int from, int to)
    {
        if (from != nowhere)
            graph_.add_edge(from, to);
    }

    void flow_unseen(const_rtx label)
    {
        flow(goto_targets_.count(label) ? odd_jumps_ : unknown_, node_of(label));
    }

    // Exceptions and longjmp come from elsewhere, and so may a jump to a label's address.
    void link_unseen_jumps()
    {
        for (unsigned i = 0; i < vec_safe_length(forced_labels); i++)
            flow_unseen((*forced_labels)[i]);
        for (rtx_insn_list *list = nonlocal_goto_handler_labels; list; list = list->next())
            flow(unknown_, node_of(list->insn()));
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
            if (LABEL_P(insn) && (LABEL_PRESERVE_P(insn) || LABEL_ALT_ENTRY_P(insn)))
                flow_unseen(insn);
            else if (JUMP_TABLE_DATA_P(insn))
                for (const_rtx label : labels_in(PATTERN(insn)))
                    flow(odd_jumps_, node_of(label));
            else if (NONJUMP_INSN_P(insn))
                for (const_rtx label : labels_in(PATTERN(insn)))
                    flow_unseen(label);
        }
    }

    void need_block(rtx_insn *insn, unsigned counters)
    {
        int sink = graph_.add_sink(frequency_ + price_of_size);

        has_hooks = true;
        flow(now_ == nowhere ? unknown_ : now_, sink);
        places_.push_back({insn, sink, frequency_, counters});
        now_ = graph_.add_node();
        handovers_.emplace_back(sink, now_);
    }

    void offer_load_after(rtx_insn *insn)
    {
        Frequency price = frequency_ + price_of_size;

        now_ = now_ == unknown_ ? graph_.add_source(price) : graph_.add_passage(now_, price);
        places_.push_back({insn, now_, frequency_, 0});
    }

    enum class Effect { LOSES, LEAVES, MAY_SET };

    Effect effect_of(rtx_insn *call) const
    {
        cgraph_node *named = direct_callee(call);
        tree callee = named ? named->ultimate_alias_target()->decl : NULL_TREE;

        if (!arch::is_counted_call(call) || !flag_ipa_ra || !callee ||
            can_be_replaced(named->decl) || !arch::hook_leaves_block(call))
            return Effect::LOSES;
        auto known = keepers.find(DECL_UID(callee));
        if (known == keepers.end() || (known->second && counter_group(callee) != comdat_))
            return Effect::LOSES;
        return known->second ? Effect::MAY_SET : Effect::LEAVES;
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
        Effect effect = effect_of(call);

        if (arch::is_counted_call(call) && call != uncounted_)
            need_block(call, counters_needed(call));
        if (effect == Effect::MAY_SET) {
            has_hooks = true;
            set_by_callees_.push_back(now_);
        } else if (effect == Effect::LOSES) {
            loses_block = true;
            now_ = unknown_;
            if (has_room_after(call))
                offer_load_after(call);
        }
    }

    void visit_jump(rtx_insn *jump)
    {
        rtx_jump_table_data *table = nullptr;

        // Any other jump may go through any table.
        if (!tablejump_p(jump, nullptr, &table) && !returnjump_p(jump) && !any_condjump_p(jump) &&
            !simplejump_p(jump))
            flow(!goto_targets_.empty() && computed_jump_p(jump) ? now_ : unknown_, odd_jumps_);
        for (const_rtx label : labels_in(table ? PATTERN(table) : PATTERN(jump)))
            flow(now_, node_of(label));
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
            now_ = nowhere;
        } else if (CALL_P(insn) && arch::emits_call(insn)) {
            visit_call(insn);
        } else if (blocks_.users.count(insn)) {
            need_block(insn, 1);
        } else if (NONDEBUG_INSN_P(insn)) {
            if (may_overwrite(insn)) {
                now_ = unknown_;
                loses_block = true;
            }
            if (JUMP_P(insn))
                visit_jump(insn);
        }
        if (blocks_.rooms.count(insn) && now_ != nowhere && !CALL_P(insn))
            offer_load_after(insn);
    }
};

BlockPlan load_at_every_hook(const std::set<const rtx_insn *> &users)
{
    BlockPlan plan;
    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
        if (arch::is_counted_call(insn) || users.count(insn))
            plan.loads_before[insn] = arch::Load::FAST;
    return plan;
}

bool may_be_trusted(tree decl)
{
    return flag_ipa_ra && !has_attribute(decl, "noipa") && !cfun->calls_eh_return &&
           !arch::clears_registers(decl);
}

} // namespace

Counter BlockPlan::counters_of(const rtx_insn *insn, Unit &unit) const
{
    auto planned = counters.find(insn);
    return planned != counters.end()
               ? planned->second
               : unit.take_counters(counter_group(current_function_decl), counters_needed(insn));
}

BlockPlan plan_block_loads(const Plan &plan, Unit &unit, const BlockPlaces &places,
                           const rtx_insn *uncounted)
{
    tree decl = current_function_decl;

    if (arch::block_register() == INVALID_REGNUM || has_unseen_code() || plan.runs_before_start)
        return load_at_every_hook(places.users);

    Analysis analysis(plan, places, uncounted);
    bool keeps = !analysis.loses_block && may_be_trusted(decl) && !can_be_replaced(decl);
    if (keeps)
        keepers[DECL_UID(decl)] = plan.count_entries || analysis.has_hooks;
    return analysis.plan(unit, keeps);
}
