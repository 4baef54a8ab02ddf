#include "asm_names.h"

namespace
{

const char mark[] = "arctally named in asm";

// Those of all the unit's asm statements.
std::set<std::string> words;

void add_words(const char *text)
{
    while (*text) {
        const char *start = text;
        while (ISIDNUM(*text) || (*text & 0x80))
            text++;
        if (text == start)
            text++;
        else
            words.emplace(start, text);
    }
}

void add_words_of_body(function *fun)
{
    basic_block block = nullptr;
    FOR_EACH_BB_FN (block, fun)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            if (const auto *statement = dyn_cast<gasm *>(gsi_stmt(at)))
                add_words(gimple_asm_string(statement));
}

} // namespace

void mark_functions_named_in_asm()
{
    cgraph_node *node = nullptr;

    for (const char *text : toplevel_asm_texts())
        add_words(text);
    FOR_EACH_FUNCTION_WITH_GIMPLE_BODY (node) {
        function *fun = DECL_STRUCT_FUNCTION(node->decl);
        if (fun && fun->cfg)
            add_words_of_body(fun);
    }
    if (words.empty())
        return;
    FOR_EACH_DEFINED_FUNCTION (node)
        if (words.count(targetm.strip_name_encoding(node->asm_name())))
            add_attribute(node->ultimate_alias_target()->decl, mark);
}

bool is_named_in_asm(tree decl)
{
    return has_attribute(decl, mark);
}

// At link time the statements have not been read.
bool may_be_defined_in_asm(tree decl)
{
    return in_lto_p || words.count(symbol_of(decl));
}
