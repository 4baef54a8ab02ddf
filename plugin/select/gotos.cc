#include "gotos.h"

namespace
{

bool is_label_address(tree value)
{
    STRIP_NOPS(value);
    return TREE_CODE(value) == ADDR_EXPR && TREE_CODE(TREE_OPERAND(value, 0)) == LABEL_DECL;
}

// Only a function's own tables can name its labels.
bool is_table_of_labels(tree table)
{
    tree contents = table && VAR_P(table) && TREE_STATIC(table) && TREE_READONLY(table)
                        ? ctor_for_folding(table)
                        : NULL_TREE;
    unsigned i = 0;
    tree value = NULL_TREE;

    if (!contents || TREE_CODE(contents) != CONSTRUCTOR)
        return false;
    FOR_EACH_CONSTRUCTOR_VALUE(CONSTRUCTOR_ELTS(contents), i, value)
    if (!is_label_address(value) && !integer_zerop(value))
        return false;
    return true;
}

// Adds the values that it is a copy of. Returns false if it may be anything but a label.
bool trace(tree value, std::vector<tree> &pending)
{
    if (TREE_CODE(value) != SSA_NAME)
        return is_label_address(value) ||
               (REFERENCE_CLASS_P(value) && is_table_of_labels(get_base_address(value)));
    gimple *definition = SSA_NAME_DEF_STMT(value);
    if (gimple_assign_single_p(definition))
        pending.push_back(gimple_assign_rhs1(definition));
    else if (auto *phi = dyn_cast<gphi *>(definition))
        for (unsigned i = 0; i < gimple_phi_num_args(phi); i++)
            pending.push_back(gimple_phi_arg_def(phi, i));
    else
        return false;
    return true;
}

} // namespace

bool do_gotos_stay_inside(function *fun)
{
    std::vector<tree> pending;
    std::set<tree> seen;
    basic_block block = nullptr;

    FOR_EACH_BB_FN (block, fun) {
        gimple *last = gsi_stmt(gsi_last_nondebug_bb(block));
        if (last && computed_goto_p(last))
            pending.push_back(gimple_goto_dest(last));
    }
    while (!pending.empty()) {
        tree value = pending.back();
        pending.pop_back();
        if (seen.insert(value).second && !trace(value, pending))
            return false;
    }
    return !seen.empty();
}
