#include "filter.h"

#include "plugin/identity.h"

namespace
{

// These attributes' names are ones that no source code can spell.
const char excluded_mark[] = "arctally excluded";
const char included_mark[] = "arctally included";

Rules filter;

long count_statements(function *fun)
{
    long count = 0;
    basic_block block = nullptr;
    FOR_EACH_BB_FN (block, fun)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
            gimple *statement = gsi_stmt(at);
            enum gimple_code code = gimple_code(statement);
            count += code == GIMPLE_COND || code == GIMPLE_SWITCH || code == GIMPLE_ASM ||
                     code == GIMPLE_CALL || (code == GIMPLE_ASSIGN && !gimple_clobber_p(statement));
        }
    return count;
}

// The real path, and the compiler's own unless that only passes through some of its folders.
const std::vector<std::string> &spellings(const char *file)
{
    static std::map<std::string, std::vector<std::string>> known;
    std::vector<std::string> &paths = known[file];
    if (paths.empty()) {
        char *real = lrealpath(file);
        paths.emplace_back(real);
        free(real);
        const char *last_step_up = file;
        for (const char *at = file; (at = strstr(at, "../")); at += 3)
            last_step_up = at + 3;
        paths.emplace_back(last_step_up);
    }
    return paths;
}

Subject describe(tree decl)
{
    Subject subject;
    subject.symbol = name_function(decl).source_name;

    cgraph_node *node = cgraph_node::get(decl);
    bool is_defined = node && (node->in_other_partition || !DECL_EXTERNAL(decl));
    expanded_location location = expand_location(DECL_SOURCE_LOCATION(DECL_ORIGIN(decl)));
    if (is_defined)
        subject.paths = spellings(location.file ? location.file : "");
    // A library may hold the copy of a C++ inline function, but the header defines it.
    if (is_defined || (DECL_DECLARED_INLINE_P(decl) && subject.symbol.compare(0, 2, "_Z") == 0))
        subject.is_in_system_header = location.sysp ? Answer::yes : Answer::no;
    return subject;
}

// The function whose body runs when `node` is called.
cgraph_node *body_of(cgraph_node *node)
{
    node = node->ultimate_alias_target();
    while (node->thunk && node->callees)
        node = node->callees->callee->ultimate_alias_target();
    return node;
}

} // namespace

void set_filter(const Rules &rules)
{
    filter = rules;
}

void mark_filtered_functions()
{
    if (filter.empty())
        return;
    cgraph_node *node = nullptr;
    FOR_EACH_FUNCTION (node) {
        tree body = body_of(node)->decl;
        Subject subject = describe(body);
        function *fun = DECL_STRUCT_FUNCTION(body);
        if (fun && fun->cfg && !DECL_EXTERNAL(body))
            subject.statements = count_statements(fun);
        add_attribute(node->decl, filter.excludes(subject) ? excluded_mark : included_mark);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): one step, from a name to its body
bool is_excluded(tree decl)
{
    if (has_attribute(decl, excluded_mark))
        return true;
    if (filter.empty() || has_attribute(decl, included_mark))
        return false;

    // The optimizer has brought it in, or it was compiled for -flto without the filter. The first
    // verdict has to stand, since a function's body is gone once it has been compiled.
    static std::map<unsigned, bool> verdicts;
    auto verdict = verdicts.emplace(DECL_UID(decl), false);
    if (verdict.second) {
        cgraph_node *node = cgraph_node::get(decl);
        tree body = node ? body_of(node)->decl : decl;
        verdict.first->second = body == decl ? filter.excludes(describe(decl)) : is_excluded(body);
    }
    return verdict.first->second;
}
