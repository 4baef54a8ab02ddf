#include "select.h"

#include "asm_names.h"
#include "filter.h"
#include "gotos.h"
#include "link.h"
#include "moncontrol.h"
#include "plain_code.h"
#include "plugin/arch.h"
#include "plugin/identity.h"
#include "source_mode.h"

namespace
{

const char blocks_mark[] = "arctally blocks";

// DECL_UIDs of functions that have a caller whose calls are not counted.
std::set<unsigned> called_from_plain_code;

bool is_skipped(tree decl)
{
    return is_marked_plain(decl) || has_attribute(decl, "naked") ||
           has_attribute(decl, "no_instrument_function") ||
           has_attribute(decl, "no_profile_instrument_function") ||
           arch::has_unusual_convention(decl) || is_excluded(decl) ||
           only_calls_source_constructors(decl);
}

bool is_ifunc(cgraph_node *node, void *)
{
    return node->ifunc_resolver;
}

bool is_resolver(cgraph_node *node)
{
    ipa_ref *alias = nullptr;
    FOR_EACH_ALIAS (node, alias) {
        auto *name = dyn_cast<cgraph_node *>(alias->referring);
        if (name && name->call_for_symbol_and_aliases(is_ifunc, nullptr, true))
            return true;
    }
    return false;
}

bool can_be_entered_unseen(cgraph_node *node)
{
    return TREE_PUBLIC(node->decl) || !node->only_called_directly_p() ||
           is_named_in_asm(node->decl) || called_from_plain_code.count(DECL_UID(node->decl)) != 0;
}

const pass_data select_pass_data = {
    GIMPLE_PASS, "arctally-select", OPTGROUP_NONE, TV_NONE, PROP_cfg, 0, 0, 0, 0,
};

class SelectPass : public gimple_opt_pass
{
public:
    SelectPass(Plan &plan, Unit &unit)
        : gimple_opt_pass(select_pass_data, g), plan_(plan), unit_(unit)
    {
    }

    unsigned execute(function *fun) override
    {
        tree decl = fun->decl;
        cgraph_node *node = cgraph_node::get(decl);

        plan_ = Plan();
        if (is_unit_plain() || is_marked_plain(decl))
            return 0;
        plan_.is_resolver = is_resolver(node);
        plan_.runs_before_start =
            !has_attribute(decl, "naked") &&
            (plan_.is_resolver || id_equal(DECL_ASSEMBLER_NAME(decl), "_start"));
        plan_.may_lack_thread_pointer = unit_.link == Link::UNKNOWN && may_run_first(decl);
        plan_.count_calls = !is_skipped(decl);
        plan_.count_entries =
            plan_.count_calls && (plan_.is_resolver || can_be_entered_unseen(node));
        plan_.count_blocks =
            plan_.count_calls && (unit_.counts_blocks || has_attribute(decl, blocks_mark));
        plan_.do_gotos_stay_inside = do_gotos_stay_inside(fun);
        if (redirect_moncontrol(fun))
            unit_.uses_moncontrol = unit_.uses_bootstrap = true;
        if (is_excluded(decl))
            record_exclusion(decl);
        return 0;
    }

private:
    Plan &plan_;
    Unit &unit_;

    // Callers in other units can't tell that a function is excluded, and count their calls to it.
    // Its record keeps those from being shown as all of its calls.
    void record_exclusion(tree decl)
    {
        Function function = identify_function(decl);
        function.label = function.section =
            ".Larctally_excluded" + std::to_string(unit_.functions.size());
        function.flags |= ARCTALLY_EXCLUDED | ARCTALLY_UNHOOKED;
        unit_.functions.push_back(std::move(function));
        unit_.uses_bootstrap = true;
    }
};

} // namespace

opt_pass *make_select_pass(Plan &plan, Unit &unit)
{
    return new SelectPass(plan, unit);
}

bool is_call_left_out(rtx_insn *call)
{
    tree callee = called_function(call);
    if (is_in_source_mode(current_function_decl) && is_compilers_call(call))
        return true;
    // The linker may replace a weak function with one that is counted.
    return callee && is_excluded(callee) &&
           (!DECL_WEAK(callee) || DECL_COMDAT(callee) || DECL_EXTERNAL(callee));
}

void mark_functions_for_blocks()
{
    cgraph_node *node = nullptr;
    FOR_EACH_DEFINED_FUNCTION (node)
        add_attribute(node->decl, blocks_mark);
}

void survey_call_graph()
{
    cgraph_node *node = nullptr;
    FOR_EACH_FUNCTION (node) {
        cgraph_node *host = node->inlined_to ? node->inlined_to : node;
        if (!node->callees || !(host->thunk || is_skipped(host->decl)))
            continue;
        for (cgraph_edge *edge = node->callees; edge; edge = edge->next_callee)
            called_from_plain_code.insert(DECL_UID(edge->callee->ultimate_alias_target()->decl));
    }
}
