#include "identity.h"

#include "text.h"

#include "lib/layout/abi.h"
#include "lib/layout/names.h"

namespace
{

// For a C++ thunk's symbol, that of the function it leads to; otherwise empty.
std::string thunk_target(const std::string &symbol)
{
    if (!starts_with(symbol, "_ZT"))
        return "";
    bool covariant = symbol[3] == 'c';
    size_t at = covariant ? 4 : 3;
    for (int offsets = covariant ? 2 : 1; offsets > 0; offsets--) {
        if (symbol[at] != 'h' && symbol[at] != 'v')
            return "";
        for (int numbers = symbol[at] == 'v' ? 2 : 1; numbers > 0; numbers--) {
            at = symbol.find('_', at);
            if (at++ == std::string::npos)
                return "";
        }
    }
    return "_Z" + symbol.substr(at);
}

// Link-time optimization makes public functions local and local ones public, so there the flags
// say nothing. A C++ name shows its linkage; a C function is known by where it was written.
std::string link_time_scope(tree origin, const Function &function)
{
    const std::string &name = function.source_name;
    tree identifier = DECL_NAME(origin);
    std::string as_static = identifier ? "L" + std::to_string(IDENTIFIER_LENGTH(identifier)) +
                                             IDENTIFIER_POINTER(identifier)
                                       : "_ZL";
    if (starts_with(name, "_Z") && !starts_with(name, "_ZZL") &&
        name.find(as_static) == std::string::npos && name.find("_GLOBAL__N") == std::string::npos)
        return "0";

    const_tree unit = get_ultimate_context(origin);
    std::string unit_name =
        unit && DECL_NAME(unit) ? lbasename(IDENTIFIER_POINTER(DECL_NAME(unit))) : "";
    return std::to_string(hash_text(unit_name + ":" + function.file) >> 1);
}

// Thunks that GCC writes straight into the assembly, where no pass sees them.
bool collect_thunks(cgraph_node *node, void *thunks)
{
    for (cgraph_edge *edge = node->callers; edge; edge = edge->next_caller)
        if (edge->caller->thunk && !edge->caller->inlined_to) {
            static_cast<std::vector<std::string> *>(thunks)->push_back(
                symbol_of(edge->caller->decl));
            edge->caller->call_for_symbol_and_aliases(collect_thunks, thunks, true);
        }
    return false;
}

} // namespace

uint64_t hash_text(const std::string &text)
{
    uint64_t hash = text.size();
    for (unsigned char byte : text) {
        hash = (hash + byte) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

Function name_function(tree decl)
{
    Function function;
    const std::string &symbol = function.symbol = symbol_of(decl);

    size_t length = arctally_source_name_length(symbol.c_str());
    if (DECL_FUNCTION_VERSIONED(decl) && symbol.find(".resolver") == std::string::npos)
        length = std::min(length, symbol.find('.'));
    function.source_name = symbol.substr(0, length);
    if (length < symbol.size())
        function.flags |= ARCTALLY_CLONE;
    if (symbol.find(".part.", length) != std::string::npos)
        function.flags |= ARCTALLY_PART;
    std::string target = thunk_target(function.source_name);
    if (!target.empty()) {
        function.source_name = target;
        function.flags |= ARCTALLY_CLONE | ARCTALLY_THUNK;
    }
    return function;
}

std::string counter_group(tree decl)
{
    tree name = DECL_COMDAT_GROUP(decl);
    if (name && TREE_CODE(name) != IDENTIFIER_NODE)
        name = DECL_ASSEMBLER_NAME(name);
    return name ? targetm.strip_name_encoding(IDENTIFIER_POINTER(name)) : "";
}

Function identify_function(tree decl)
{
    Function function = name_function(decl);
    tree origin = DECL_ORIGIN(decl);

    expanded_location location = expand_location(DECL_SOURCE_LOCATION(origin));
    function.file = location.file ? remap_debug_filename(location.file) : "";
    function.line = location.line;
    function.scope = in_lto_p ? link_time_scope(origin, function) : "0";
    if (!in_lto_p && !TREE_PUBLIC(origin))
        function.flags |= ARCTALLY_SCOPE_IS_UNIT;
    function.comdat = counter_group(decl);
    cgraph_node::get(decl)->call_for_symbol_and_aliases(collect_thunks, &function.thunks, true);
    return function;
}

unsigned line_in_function(const rtx_insn *insn)
{
    location_t location = INSN_LOCATION(insn);
    for (tree block = insn_scope(insn); block && TREE_CODE(block) == BLOCK;
         block = BLOCK_SUPERCONTEXT(block))
        if (inlined_function_outer_scope_p(block))
            location = BLOCK_SOURCE_LOCATION(block);
    return LOCATION_LINE(location);
}
