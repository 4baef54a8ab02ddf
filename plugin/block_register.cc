#include "block_register.h"

#include "arch.h"

namespace
{

// What the register may hold at some point: a set of these. The empty set is unreached code.
using Contents = unsigned;
enum : Contents { AS_ON_ENTRY = 1, OWN_BLOCK = 2, ANYTHING = 4 };

// By DECL_UID: functions that return with the register as they found it, or holding the block of
// the unit's own counters.
std::map<unsigned, Contents> known_results;

bool can_be_replaced(tree decl)
{
    if (DECL_COMDAT_GROUP(decl) || !decl_binds_to_current_def_p(decl))
        return true;
    return TREE_PUBLIC(decl) && (!flag_ipa_ra || lookup_attribute("noipa", DECL_ATTRIBUTES(decl)));
}

class Analysis
{
public:
    explicit Analysis(tree decl) : decl_(decl), reg_(gen_rtx_REG(Pmode, arch::block_register())) {}

    std::set<const rtx_insn *> loaded;

    // Returns what the function may leave in the register.
    Contents run(Contents on_entry)
    {
        labels_.clear();
        mark_labels_with_unseen_jumps();
        Contents result = 0;
        do {
            has_changed_ = false;
            result = walk(on_entry);
        } while (has_changed_);
        return result;
    }

private:
    tree decl_;
    rtx reg_;
    std::map<const_rtx, Contents> labels_;
    bool has_changed_ = false;

    static bool is_plain_jump(const rtx_insn *insn)
    {
        return JUMP_P(insn) && onlyjump_p(insn) && (simplejump_p(insn) || any_condjump_p(insn)) &&
               JUMP_LABEL(insn) && LABEL_P(JUMP_LABEL(insn));
    }

    // Landing pads, the targets of jump tables, and labels whose address is taken.
    void mark_labels_with_unseen_jumps()
    {
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
            if (LABEL_P(insn) && (LABEL_PRESERVE_P(insn) || LABEL_ALT_ENTRY_P(insn)))
                labels_[insn] = ANYTHING;
            if (!(NONDEBUG_INSN_P(insn) || JUMP_TABLE_DATA_P(insn)) || is_plain_jump(insn))
                continue;
            subrtx_iterator::array_type parts;
            FOR_EACH_SUBRTX (part, parts, PATTERN(insn), ALL)
                if (*part && GET_CODE(*part) == LABEL_REF)
                    labels_[label_ref_label(*part)] = ANYTHING;
        }
        for (unsigned i = 0; i < vec_safe_length(forced_labels); i++)
            labels_[(*forced_labels)[i]] = ANYTHING;
        for (rtx_insn_list *list = nonlocal_goto_handler_labels; list; list = list->next())
            labels_[list->insn()] = ANYTHING;
    }

    Contents after_call(rtx_insn *call) const
    {
        rtx target = arch::is_counted_call(call) ? *call_target(call) : NULL_RTX;
        tree callee = target && SYMBOL_REF_P(target) ? SYMBOL_REF_DECL(target) : NULL_TREE;
        auto known = callee ? known_results.find(DECL_UID(callee)) : known_results.end();
        if (known == known_results.end() || !arch::hook_leaves_block(call))
            return ANYTHING;
        // A COMDAT function has counters of its own, apart from the unit's.
        return DECL_COMDAT_GROUP(decl_) && (known->second & OWN_BLOCK) ? ANYTHING : OWN_BLOCK;
    }

    // An asm may use a scratch register without saying so, and get away with it in a plain build.
    bool may_overwrite(const rtx_insn *insn) const
    {
        rtx body = PATTERN(insn);
        return GET_CODE(body) == ASM_INPUT || asm_noperands(body) >= 0 ||
               refers_to_regno_p(REGNO(reg_), body) || reg_set_p(reg_, insn);
    }

    Contents walk(Contents now)
    {
        Contents result = 0;
        loaded.clear();
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
            if (LABEL_P(insn)) {
                now |= labels_[insn];
            } else if (BARRIER_P(insn)) {
                now = 0;
            } else if (CALL_P(insn)) {
                if (now == OWN_BLOCK)
                    loaded.insert(insn);
                now = after_call(insn);
                result |= SIBLING_CALL_P(insn) ? now : 0;
            } else if (NONDEBUG_INSN_P(insn) && may_overwrite(insn)) {
                now = ANYTHING;
            }
            if (is_plain_jump(insn)) {
                Contents &target = labels_[JUMP_LABEL(insn)];
                has_changed_ |= (now & ~target) != 0;
                target |= now;
            } else if (JUMP_P(insn) && returnjump_p(insn)) {
                result |= now;
            }
        }
        return result;
    }
};

} // namespace

std::set<const rtx_insn *> calls_with_block_loaded(tree decl, bool has_entry_hook)
{
    // mcount, and whatever is patched in at run time, are not in the instruction stream.
    if (arch::block_register() == INVALID_REGNUM || crtl->profile || crtl->patch_area_size)
        return {};

    // Recursive calls are first taken to keep the register; if that is wrong, the walk shows it.
    Analysis analysis(decl);
    unsigned uid = DECL_UID(decl);
    Contents on_entry = has_entry_hook ? OWN_BLOCK : AS_ON_ENTRY;
    if (!can_be_replaced(decl) && !cfun->calls_eh_return && !cfun->has_nonlocal_label) {
        known_results[uid] = OWN_BLOCK;
        known_results[uid] = analysis.run(on_entry);
        if (!(known_results[uid] & ANYTHING))
            return analysis.loaded;
        known_results.erase(uid);
    }
    analysis.run(on_entry);
    return analysis.loaded;
}
