#include "stand_ins.h"

#include "lib/layout/abi.h"
#include "plugin/text.h"

namespace
{

const char stand_in_prefix[] = ARCTALLY_OWN_PREFIX "around_";
const char run_notice[] = ARCTALLY_OWN_PREFIX "benchmark_runs";

// The header has it kept until now. Left unused, it would make the program need the harness.
void allow_removal(cgraph_node *node)
{
    node->force_output = false;
    DECL_PRESERVE_P(node->decl) = 0;
}

void redirect_calls(const std::string &symbol, cgraph_node *stand_in)
{
    cgraph_node *original = nullptr;

    FOR_EACH_FUNCTION (original) {
        if (!original->callers || symbol_of(original->decl) != symbol)
            continue;
        for (cgraph_edge *call = original->callers, *next = nullptr; call; call = next) {
            next = call->next_caller;
            if (call->caller == stand_in || !call->call_stmt)
                continue;
            gimple_call_set_fndecl(call->call_stmt, stand_in->decl);
            call->redirect_callee(stand_in);
        }
    }
}

// Google Benchmark starts a fixture or a lambda by a virtual call, which no stand-in can take.
bool runs_a_benchmark(const cgraph_node *node)
{
    return DECL_VIRTUAL_P(node->decl) && DECL_NAME(node->decl) &&
           id_equal(DECL_NAME(node->decl), "Run") &&
           (starts_with(symbol_of(node->decl), "_ZN9benchmark7Fixture") ||
            starts_with(symbol_of(node->decl), "_ZN9benchmark8internal15LambdaBenchmark"));
}

void announce_runs(cgraph_node *notice)
{
    cgraph_node *node = nullptr;

    FOR_EACH_FUNCTION_WITH_GIMPLE_BODY (node) {
        if (!runs_a_benchmark(node))
            continue;
        push_cfun(DECL_STRUCT_FUNCTION(node->decl));
        gcall *call = gimple_build_call(notice->decl, 1, DECL_ARGUMENTS(node->decl));
        gimple_set_location(call, DECL_SOURCE_LOCATION(node->decl));
        gimple_stmt_iterator start = gsi_after_labels(single_succ(ENTRY_BLOCK_PTR_FOR_FN(cfun)));
        gsi_insert_before(&start, call, GSI_NEW_STMT);
        node->create_edge(notice, call, gimple_bb(call)->count);
        pop_cfun();
    }
}

} // namespace

void connect_stand_ins()
{
    cgraph_node *node = nullptr;

    FOR_EACH_DEFINED_FUNCTION (node) {
        if (!DECL_PRESERVE_P(node->decl) || !DECL_ASSEMBLER_NAME_SET_P(node->decl))
            continue;
        std::string symbol = symbol_of(node->decl);
        if (starts_with(symbol, stand_in_prefix))
            redirect_calls(symbol.substr(strlen(stand_in_prefix)), node);
        else if (symbol == run_notice)
            announce_runs(node);
        else
            continue;
        allow_removal(node);
    }
}
