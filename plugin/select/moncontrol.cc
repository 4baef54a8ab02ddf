#include "moncontrol.h"

namespace
{

bool calls_moncontrol(const gcall *call)
{
    tree callee = gimple_call_fndecl(call);
    return callee && DECL_NAME(callee) && id_equal(DECL_NAME(callee), "moncontrol") &&
           DECL_EXTERNAL(callee) && id_equal(DECL_ASSEMBLER_NAME(callee), "moncontrol") &&
           gimple_call_num_args(call) == 1 && INTEGRAL_TYPE_P(TREE_TYPE(gimple_call_arg(call, 0)));
}

tree stand_in_for(tree callee)
{
    const char name[] = "__arctally_moncontrol";
    tree stand_in = build_fn_decl(name, TREE_TYPE(callee));

    SET_DECL_ASSEMBLER_NAME(stand_in, get_identifier(name));
    DECL_VISIBILITY(stand_in) = VISIBILITY_HIDDEN;
    DECL_VISIBILITY_SPECIFIED(stand_in) = 1;
    TREE_NOTHROW(stand_in) = TREE_NOTHROW(callee);
    return stand_in;
}

} // namespace

bool redirect_moncontrol(function *fun)
{
    bool found = false;
    basic_block block = nullptr;

    FOR_EACH_BB_FN (block, fun)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
            auto *call = dyn_cast<gcall *>(gsi_stmt(at));
            if (call && calls_moncontrol(call)) {
                gimple_call_set_fndecl(call, stand_in_for(gimple_call_fndecl(call)));
                found = true;
            }
        }
    return found;
}
