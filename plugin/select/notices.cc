#include "notices.h"

#include "lib/layout/abi.h"
#include "plugin/arch.h"

namespace
{

enum { NONE = -1 };

struct Watched {
    std::set<std::string> names;
    int before, after; // enum arctally_notice
    int argument;      // the index of the one to pass on
    unsigned least_arguments;
};

const Watched *watched_by_name(const std::string &name)
{
    static const Watched all[] = {
        {{"sigaltstack"}, ARCTALLY_BEFORE_SIGALTSTACK, ARCTALLY_AFTER_SIGALTSTACK, NONE, 2},
        {{"sigaction", "signal", "__sysv_signal", "sysv_signal", "bsd_signal", "sigset"},
         ARCTALLY_BEFORE_SIGACTION,
         ARCTALLY_AFTER_SIGACTION,
         0,
         2},
        {{"_exit", "_Exit", "quick_exit"}, ARCTALLY_BEFORE_LEAVING, NONE, NONE, 1},
        {{"execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe",
          "fexecve", "daemon"},
         ARCTALLY_BEFORE_LEAVING,
         ARCTALLY_AFTER_LEAVING,
         NONE,
         2},
        {{"fork", "_Fork"}, ARCTALLY_BEFORE_FORK, ARCTALLY_AFTER_FORK, NONE, 0},
        {{"clone"}, ARCTALLY_BEFORE_CLONE, NONE, 2, 4},
    };
    for (const Watched &watched : all)
        if (watched.names.count(name))
            return &watched;
    return nullptr;
}

gcall *notice_call(int notice, tree argument, const gcall *cause)
{
    const char name[] = ARCTALLY_OWN_PREFIX "notice";
    tree type = argument ? TREE_TYPE(argument) : size_type_node;
    tree decl = build_fn_decl(
        name, build_function_type_list(void_type_node, integer_type_node, type, NULL_TREE));

    SET_DECL_ASSEMBLER_NAME(decl, get_identifier(name));
    DECL_VISIBILITY(decl) = VISIBILITY_HIDDEN;
    DECL_VISIBILITY_SPECIFIED(decl) = 1;
    add_attribute(decl, "leaf");
    gcall *call = gimple_build_call(decl, 2, build_int_cst(integer_type_node, notice),
                                    argument ? unshare_expr(argument) : build_zero_cst(type));
    gimple_set_location(call, gimple_location(cause));
    return call;
}

void insert_after(gimple_stmt_iterator &at, gcall *notice)
{
    auto *call = as_a<gcall *>(gsi_stmt(at));

    gimple_call_set_tail(call, false);
    if (!stmt_ends_bb_p(call))
        gsi_insert_after(&at, notice, GSI_NEW_STMT);
    else if (edge next = find_fallthru_edge(gimple_bb(call)->succs))
        gsi_insert_on_edge(next, notice);
}

// A program's own function may have one of these names, so the runtime trusts no argument.
bool add_notices_at(gimple_stmt_iterator &at)
{
    auto *call = dyn_cast<gcall *>(gsi_stmt(at));
    tree callee = call ? gimple_call_fndecl(call) : NULL_TREE;
    if (!callee || !DECL_EXTERNAL(callee))
        return false;

    std::string name = symbol_of(callee);
    unsigned count = gimple_call_num_args(call);
    bool is_by_number =
        name == "syscall" && count > 0 && tree_fits_shwi_p(gimple_call_arg(call, 0));
    const Watched *watched = watched_by_name(
        is_by_number ? arch::system_call_name(tree_to_shwi(gimple_call_arg(call, 0))) : name);
    if (!watched || (!is_by_number && count < watched->least_arguments))
        return false;
    tree argument = is_by_number || watched->argument == NONE
                        ? NULL_TREE
                        : gimple_call_arg(call, watched->argument);
    if (argument && !INTEGRAL_TYPE_P(TREE_TYPE(argument)) && !POINTER_TYPE_P(TREE_TYPE(argument)))
        return false;

    gsi_insert_before(&at, notice_call(watched->before, argument, call), GSI_SAME_STMT);
    if (watched->after != NONE)
        insert_after(at, notice_call(watched->after, argument, call));
    return true;
}

} // namespace

bool add_notices(function *fun)
{
    bool found = false;
    basic_block block = nullptr;

    FOR_EACH_BB_FN (block, fun)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            found |= add_notices_at(at);
    if (found) {
        gsi_commit_edge_inserts();
        mark_virtual_operands_for_renaming(fun);
    }
    return found;
}
