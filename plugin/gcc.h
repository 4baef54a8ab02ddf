// GCC's headers in the order that they need, and every difference between its releases.
#ifndef ARCTALLY_PLUGIN_GCC_H
#define ARCTALLY_PLUGIN_GCC_H

// GCC's system.h poisons names that the standard headers use, so those come first.
#include <algorithm>
#include <cstdint>
#include <fstream>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

// clang-format off
#include "gcc-plugin.h"
#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "df.h"
#include "memmodel.h"
#include "tm_p.h"
#include "stringpool.h"
#include "attribs.h"
#include "insn-config.h"
#include "regs.h"
#include "emit-rtl.h"
#include "recog.h"
#include "gimple.h"
#include "gimple-iterator.h"
#include "gimplify.h"
#include "cgraph.h"
#include "calls.h"
#include "context.h"
#include "cpplib.h"
#include "except.h"
#include "sreal.h"
#include "debug.h"
#include "diagnostic-core.h"
#include "file-prefix-map.h"
#include "function-abi.h"
#include "langhooks.h"
#include "opts.h"
#include "output.h"
#include "toplev.h"
#include "rtl-iter.h"
#include "varasm.h"
#include "tree-cfg.h"
#include "ssa.h"
#include "tree-into-ssa.h"
#include "tree-pass.h"
// clang-format on

#include "plugin-version.h"

#if GCCPLUGIN_VERSION_MAJOR < 11
#error "arctally needs GCC 11 or later"
#endif

inline rtx *call_target(const rtx_insn *call)
{
    return &XEXP(XEXP(get_call_rtx_from(call), 0), 0);
}

// The function that `call` names, or NULL_TREE.
inline tree called_function(const rtx_insn *call)
{
    rtx memory = XEXP(get_call_rtx_from(call), 0);
    rtx target = XEXP(memory, 0);
    tree decl = SYMBOL_REF_P(target) ? SYMBOL_REF_DECL(target) : MEM_EXPR(memory);
    return decl && TREE_CODE(decl) == FUNCTION_DECL ? decl : NULL_TREE;
}

inline bool names_its_callee(const rtx_insn *call)
{
    rtx target = *call_target(call);
    return CONSTANT_P(MEM_P(target) ? targetm.delegitimize_address(target) : target);
}

// Empty unless `insn` is an asm statement.
inline const char *asm_text_of(const rtx_insn *insn)
{
    rtx body = PATTERN(insn);
    rtx operands = extract_asm_operands(body);

    if (GET_CODE(body) == PARALLEL)
        body = XVECEXP(body, 0, 0);
    return operands                      ? ASM_OPERANDS_TEMPLATE(operands)
           : GET_CODE(body) == ASM_INPUT ? XSTR(body, 0)
                                         : "";
}

inline bool has_asm_text(const rtx_insn *insn)
{
    const char *text = asm_text_of(insn);
    return text[strspn(text, " \t\n")] != '\0';
}

inline bool starts_cold_code(const rtx_insn *insn)
{
    return NOTE_P(insn) && NOTE_KIND(insn) == NOTE_INSN_SWITCH_TEXT_SECTIONS;
}

inline std::vector<const_rtx> labels_in(const_rtx pattern)
{
    std::vector<const_rtx> labels;
    subrtx_iterator::array_type parts;
    FOR_EACH_SUBRTX (part, parts, pattern, ALL)
        if (*part && GET_CODE(*part) == LABEL_REF)
            labels.push_back(label_ref_label(*part));
    return labels;
}

// The C library declares that a function may throw just where it is a point of cancellation.
inline bool may_wait(tree callee)
{
    constexpr int brief = ECF_NOTHROW | ECF_LEAF | ECF_CONST | ECF_PURE;

    return callee && DECL_EXTERNAL(callee) && DECL_IN_SYSTEM_HEADER(callee) &&
           !(flags_from_decl_or_type(callee) & (brief | ECF_NORETURN | ECF_RETURNS_TWICE)) &&
           strncmp(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(callee)), "_Z", 2) != 0;
}

// As the assembler knows it.
inline std::string symbol_of(tree decl)
{
    return targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl)));
}

inline bool has_attribute(tree decl, const char *name)
{
    return lookup_attribute(name, DECL_ATTRIBUTES(decl)) != NULL_TREE;
}

// An attribute passes to the function's clones, and through -flto to the link.
inline void add_attribute(tree decl, const char *name)
{
    DECL_ATTRIBUTES(decl) = tree_cons(get_identifier(name), NULL_TREE, DECL_ATTRIBUTES(decl));
}

// From GCC 15 on, one may have operands.
inline std::vector<const char *> toplevel_asm_texts()
{
    std::vector<const char *> texts;
    for (asm_node *node = symtab->first_asm_symbol(); node;
         node = static_cast<asm_node *>(node->next)) {
        tree text =
            TREE_CODE(node->asm_str) == ASM_EXPR ? ASM_STRING(node->asm_str) : node->asm_str;
        if (TREE_CODE(text) == STRING_CST)
            texts.push_back(TREE_STRING_POINTER(text));
    }
    return texts;
}

inline void add_toplevel_asm(const std::string &text)
{
    symtab->finalize_toplevel_asm(build_string(static_cast<int>(text.size()) + 1, text.c_str()));
}

#endif
