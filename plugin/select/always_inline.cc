#include "always_inline.h"

#include "plugin/gcc.h"

namespace
{

// What has to be inlined for a body to work, in rising order. Constant arguments and a stack frame
// may come from further up, through other always_inline functions.
enum class Need { nothing, itself, its_callers_too };

Need need_of(cgraph_node *node);

bool has_room_for_variable(const char *constraint)
{
    for (const char *at = constraint; *at; at += CONSTRAINT_LEN(*at, at)) {
        constraint_num kind = lookup_constraint(at);
        if (ISDIGIT(*at) || strchr("gX[", *at) || insn_extra_register_constraint(kind) ||
            insn_extra_memory_constraint(kind) || insn_extra_address_constraint(kind))
            return true;
    }
    return false;
}

bool has_constant_operand(const gasm *statement)
{
    for (unsigned i = 0; i < gimple_asm_ninputs(statement); i++) {
        tree input = gimple_asm_input_op(statement, i);
        const char *constraint = TREE_STRING_POINTER(TREE_VALUE(TREE_PURPOSE(input)));
        if (!is_gimple_min_invariant(TREE_VALUE(input)) && !has_room_for_variable(constraint))
            return true;
    }
    return false;
}

Need need_of_builtin(gcall *call, tree callee)
{
    if (!fndecl_built_in_p(callee, BUILT_IN_NORMAL))
        return gimple_call_num_args(call) ? Need::its_callers_too : Need::nothing;
    switch (DECL_FUNCTION_CODE(callee)) {
    CASE_BUILT_IN_ALLOCA:
        return gimple_call_alloca_for_var_p(call) ? Need::nothing : Need::its_callers_too;
    case BUILT_IN_PREFETCH:
        for (unsigned i = 1; i < gimple_call_num_args(call); i++)
            if (!is_gimple_min_invariant(gimple_call_arg(call, i)))
                return Need::its_callers_too;
        return Need::nothing;
    case BUILT_IN_RETURN_ADDRESS:
    case BUILT_IN_FRAME_ADDRESS:
        return Need::its_callers_too;
    case BUILT_IN_VA_ARG_PACK:
    case BUILT_IN_VA_ARG_PACK_LEN:
        return Need::itself;
    default:
        return Need::nothing;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): it follows the call graph
Need need_of_statement(gimple *statement, tree owner)
{
    if (auto *assembly = dyn_cast<gasm *>(statement))
        return has_constant_operand(assembly) ? Need::its_callers_too : Need::nothing;
    auto *call = dyn_cast<gcall *>(statement);
    if (call && gimple_call_va_arg_pack_p(call))
        return Need::itself;
    tree callee = call ? gimple_call_fndecl(call) : NULL_TREE;
    if (!callee)
        return Need::nothing;
    // Such a call is meant to be optimized away.
    if (has_attribute(callee, "error") || has_attribute(callee, "warning"))
        return has_attribute(owner, "gnu_inline") ? Need::itself : Need::its_callers_too;
    if (fndecl_built_in_p(callee))
        return need_of_builtin(call, callee);
    cgraph_node *node = cgraph_node::get(callee);
    return node && need_of(node->ultimate_alias_target()) == Need::its_callers_too
               ? Need::its_callers_too
               : Need::nothing;
}

// How vectors are passed depends on the target options, which caller and callee need not share.
bool passes_vectors(tree decl)
{
    for (tree parameter = DECL_ARGUMENTS(decl); parameter; parameter = DECL_CHAIN(parameter))
        if (VECTOR_TYPE_P(TREE_TYPE(parameter)) || VECTOR_MODE_P(DECL_MODE(parameter)))
            return true;
    tree result = TREE_TYPE(TREE_TYPE(decl));
    return VECTOR_TYPE_P(result) || VECTOR_MODE_P(TYPE_MODE(result));
}

// NOLINTNEXTLINE(misc-no-recursion): it follows the call graph
Need need_of(cgraph_node *node)
{
    static std::map<unsigned, Need> known;
    tree decl = node->decl;
    if (!has_attribute(decl, "always_inline") || !node->has_gimple_body_p())
        return Need::nothing;
    auto entry = known.emplace(DECL_UID(decl), Need::nothing);
    Need &need = entry.first->second;
    if (!entry.second)
        return need;

    basic_block block = nullptr;
    FOR_EACH_BB_FN (block, DECL_STRUCT_FUNCTION(decl))
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            need = std::max(need, need_of_statement(gsi_stmt(at), decl));
    return need;
}

bool can_be_called(cgraph_node *node)
{
    tree decl = node->decl;
    if (!node->has_gimple_body_p() || need_of(node) != Need::nothing || passes_vectors(decl))
        return false;
    // Intrinsics and fortified wrappers are external, and stand for something else.
    return !DECL_EXTERNAL(decl) ||
           (lang_GNU_C() && !has_attribute(decl, "gnu_inline") && !DECL_IN_SYSTEM_HEADER(decl));
}

} // namespace

void release_always_inline_functions()
{
    std::vector<cgraph_node *> released;
    cgraph_node *node = nullptr;
    FOR_EACH_DEFINED_FUNCTION (node)
        if (has_attribute(node->decl, "always_inline") &&
            can_be_called(node->ultimate_alias_target()))
            released.push_back(node);

    for (cgraph_node *function : released) {
        tree decl = function->decl;
        DECL_ATTRIBUTES(decl) = remove_attribute("always_inline", copy_list(DECL_ATTRIBUTES(decl)));
        DECL_DISREGARD_INLINE_LIMITS(decl) = 0;
        // C's inline definitions may have no external one anywhere.
        if (DECL_EXTERNAL(decl)) {
            DECL_EXTERNAL(decl) = 0;
            DECL_COMDAT(decl) = 1;
            make_decl_one_only(decl, DECL_ASSEMBLER_NAME(decl));
        }
    }
}
