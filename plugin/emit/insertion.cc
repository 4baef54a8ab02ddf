#include "insertion.h"

#include "plugin/arch.h"

rtx assembly(const std::string &text)
{
    // GCC supplies the first line's indentation and the last line's end.
    std::string trimmed = arch::in_native_syntax(text);
    trimmed.erase(trimmed.find_last_not_of(" \t\n") + 1);
    trimmed.erase(0, trimmed.find_first_not_of(" \t\n"));
    rtx body = gen_rtx_ASM_INPUT_loc(VOIDmode, ggc_strdup(trimmed.c_str()), BUILTINS_LOCATION);
    MEM_VOLATILE_P(body) = 1;
    return body;
}

void insert_before(rtx_insn *insn, rtx pattern)
{
    rtx_insn *added = emit_insn_before_noloc(pattern, insn, nullptr);
    if (INSN_P(insn))
        INSN_LOCATION(added) = INSN_LOCATION(insn);
}

rtx_insn *insert_after(rtx_insn *insn, rtx pattern)
{
    return emit_insn_after_noloc(pattern, insn, nullptr);
}

bool route_through_register(rtx_insn *call)
{
    unsigned number = arch::target_register(call);
    if (number == INVALID_REGNUM)
        return false;
    rtx target = *call_target(call);
    rtx holder = gen_rtx_REG(Pmode, number);
    if (rtx_equal_p(target, holder))
        return true;

    validate_change(call, call_target(call), holder, true);
    validate_change(call, &PATTERN(call), arch::register_call_pattern(call), true);
    if (!apply_change_group())
        return false;
    insert_before(call, gen_rtx_SET(holder, target));
    return true;
}
