#include "source_mode.h"

#include "always_inline.h"
#include "filter.h"

namespace
{

const char source_mark[] = "arctally source";

bool user_allows_inlining;

// `Options` is the command line's, or those of a function with an optimize attribute.
template <typename Options> void forbid_changes_to_calls(Options &options)
{
    options.x_flag_no_inline = 1; // also keeps the C++ front end from evaluating constexpr calls
    options.x_flag_partial_inlining = 0;
    options.x_flag_optimize_sibling_calls = 0; // would turn recursion into loops
    options.x_flag_ipa_pure_const = 0;
    options.x_flag_ipa_modref = 0;
    options.x_flag_ipa_icf = 0;
    options.x_flag_ipa_icf_functions = 0;
    options.x_flag_allocation_dce = 0;
}

bool is_spelled_as_builtin(tree decl)
{
    const char *name = fndecl_built_in_p(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "";
    for (const char *prefix : {"__builtin_", "__sync_", "__atomic_"})
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

// A function such as strlen, which -O0 calls and other levels may work out for themselves.
bool is_library_builtin(tree decl)
{
    return fndecl_built_in_p(decl, BUILT_IN_NORMAL) && !is_spelled_as_builtin(decl) &&
           !ALLOCA_FUNCTION_CODE_P(DECL_FUNCTION_CODE(decl)) &&
           !has_attribute(decl, "gnu_inline") &&
           !lookup_attribute("type generic", TYPE_ATTRIBUTES(TREE_TYPE(decl)));
}

// Calls to a pure or const function could be merged, moved or dropped.
void give_side_effects(tree decl)
{
    if (fndecl_built_in_p(decl))
        return;
    TREE_READONLY(decl) = 0;
    DECL_PURE_P(decl) = 0;
    DECL_LOOPING_CONST_OR_PURE_P(decl) = 0;
}

void make_ordinary(tree decl)
{
    if (is_library_builtin(decl))
        set_decl_built_in_function(decl, NOT_BUILT_IN, 0);
    give_side_effects(decl);
}

// The call goes to a copy of the declaration, since later constant expressions need the builtin.
tree call_ordinary_copy(tree *node, int *, void *copies)
{
    tree callee = TREE_CODE(*node) == CALL_EXPR ? get_callee_fndecl(*node) : NULL_TREE;
    if (!callee || !is_library_builtin(callee) || DECL_INITIAL(callee))
        return NULL_TREE;
    tree &copy = (*static_cast<std::map<tree, tree> *>(copies))[callee];
    if (!copy) {
        tree symbol = DECL_ASSEMBLER_NAME(callee);
        copy = copy_node(callee);
        SET_DECL_ASSEMBLER_NAME(copy, symbol);
        SET_DECL_RTL(copy, nullptr);
        make_ordinary(copy);
    }
    CALL_EXPR_FN(*node) = build1(ADDR_EXPR, TREE_TYPE(CALL_EXPR_FN(*node)), copy);
    TREE_SIDE_EFFECTS(*node) = 1;
    return NULL_TREE;
}

void finish_declaration(void *data, void *)
{
    tree decl = static_cast<tree>(data);
    if (decl && TREE_CODE(decl) == FUNCTION_DECL)
        give_side_effects(decl);
}

// Lowering already rewrites library calls, and does more of that when optimizing.
void finish_body(void *data, void *)
{
    tree decl = static_cast<tree>(data);
    std::map<tree, tree> copies;
    give_side_effects(decl);
    if (!has_attribute(decl, "gnu_inline"))
        walk_tree_without_duplicates(&DECL_SAVED_TREE(decl), call_ordinary_copy, &copies);
}

// What the front end could not prove constant is not constant at -O0.
void settle_constant_tests(cgraph_node *node)
{
    for (cgraph_edge *edge = node->callees, *next = nullptr; edge; edge = next) {
        next = edge->next_callee;
        gcall *call = edge->call_stmt;
        tree result = call ? gimple_call_lhs(call) : NULL_TREE;
        if (!result || !fndecl_built_in_p(edge->callee->decl, BUILT_IN_CONSTANT_P))
            continue;
        push_cfun(DECL_STRUCT_FUNCTION(node->decl));
        cgraph_edge::remove(edge);
        gimple_stmt_iterator at = gsi_for_stmt(call);
        gsi_replace(&at, gimple_build_assign(result, build_zero_cst(TREE_TYPE(result))), false);
        pop_cfun();
    }
}

// Whether neither `node` nor anything that it calls is counted, so that inlining changes no count.
// NOLINTNEXTLINE(misc-no-recursion): it follows the call graph
bool is_out_of_sight(cgraph_node *node)
{
    static std::map<unsigned, bool> known;
    node = node->ultimate_alias_target();
    if (is_spelled_as_builtin(node->decl))
        return true;
    auto entry = known.emplace(DECL_UID(node->decl), false);
    if (!entry.second || !node->definition || node->indirect_calls || !is_excluded(node->decl))
        return entry.first->second;
    for (cgraph_edge *edge = node->callees; edge; edge = edge->next_callee)
        if (!is_out_of_sight(edge->callee))
            return false;
    return entry.first->second = true;
}

// With -flto, GCC runs this pass whatever the options say.
void override_gate(void *is_run, void *)
{
    if (current_function_decl && current_pass->name &&
        strcmp(current_pass->name, "local-pure-const") == 0 &&
        is_in_source_mode(current_function_decl))
        *static_cast<bool *>(is_run) = false;
}

} // namespace

void keep_source_calls_at_link_time(const char *plugin)
{
    register_callback(plugin, PLUGIN_OVERRIDE_GATE, override_gate, nullptr);
}

void start_source_mode(const char *plugin)
{
    user_allows_inlining = !flag_no_inline;
    forbid_changes_to_calls(global_options);
    global_options.x_flag_declone_ctor_dtor = 0;
    global_options.x_flag_frontend_optimize = 0; // Fortran's
    register_callback(plugin, PLUGIN_FINISH_DECL, finish_declaration, nullptr);
    register_callback(plugin, PLUGIN_PRE_GENERICIZE, finish_body, nullptr);
}

void keep_source_calls()
{
    release_always_inline_functions();

    cgraph_node *node = nullptr;
    FOR_EACH_FUNCTION (node) {
        tree decl = node->decl;
        make_ordinary(decl);
        if (!node->definition)
            continue;
        add_attribute(decl, source_mark);
        if (tree options = DECL_FUNCTION_SPECIFIC_OPTIMIZATION(decl))
            forbid_changes_to_calls(*TREE_OPTIMIZATION(options));
        if (has_attribute(decl, "always_inline") || is_out_of_sight(node))
            continue;
        DECL_UNINLINABLE(decl) = 1;
        // -O0 would call the library's copy, and not one made here.
        if (DECL_EXTERNAL(decl))
            add_attribute(decl, "noclone");
        if (node->has_gimple_body_p())
            settle_constant_tests(node);
    }
    // From here on, each function says for itself that it may not be inlined.
    if (user_allows_inlining)
        flag_no_inline = TREE_OPTIMIZATION(optimization_default_node)->x_flag_no_inline = 0;
}

bool is_in_source_mode(tree decl)
{
    return has_attribute(decl, source_mark);
}

bool is_compilers_call(rtx_insn *call)
{
    tree callee = called_function(call);
    if (!callee)
        return SYMBOL_REF_P(*call_target(call));
    // Helpers such as __divti3 are not in the call graph.
    return DECL_EXTERNAL(callee) && (is_spelled_as_builtin(callee) ||
                                     (DECL_ARTIFICIAL(callee) && !cgraph_node::get(callee)));
}

bool only_calls_source_constructors(tree decl)
{
    static std::set<unsigned> found; // by DECL_UID: the edges do not last
    cgraph_node *node = cgraph_node::get(decl);
    if (in_lto_p && node && DECL_ARTIFICIAL(decl) && !is_in_source_mode(decl) &&
        (DECL_STATIC_CONSTRUCTOR(decl) || DECL_STATIC_DESTRUCTOR(decl)) && node->callees) {
        cgraph_edge *edge = node->callees;
        while (edge && is_in_source_mode(edge->callee->decl))
            edge = edge->next_callee;
        if (!edge)
            found.insert(DECL_UID(decl));
    }
    return found.count(DECL_UID(decl)) != 0;
}
