#include "plugin/arch.h"
#include "plugin/select/asm_names.h"

namespace arch
{

// As data, since an assembler may choose another form for the instruction.
std::string pad()
{
    std::string text;
    for (int byte : {ARCTALLY_PAD_X86_64})
        text += (text.empty() ? "\t.byte " : ", ") + std::to_string(byte);
    return text + "\n";
}

// A call that goes through a thunk, or has a prefix of its own, is left as it is.
std::string lengthening(rtx_insn *call)
{
    int size = encoding_of(REGNO(*call_target(call))) < 8 ? 2 : 3;

    if (cfun->machine->indirect_branch_type != indirect_branch_keep ||
        find_reg_note(call, REG_CALL_NOCF_CHECK, NULL_RTX))
        return "";
    return "\t.fill " + std::to_string(ARCTALLY_LONG_CALL_SIZE_X86_64 - size) + ", 1, " +
           std::to_string(ARCTALLY_IDLE_PREFIX_X86_64) + "\n";
}

// It is a no-op, so that a disassembler keeps in step.
std::string reference_to(const std::string &label)
{
    return "\t.byte 15, 31, 128\n\t.long " + label + "-.\n";
}

unsigned encoding_of(unsigned number)
{
    static const std::map<unsigned, unsigned> first_eight = {
        {AX_REG, 0}, {CX_REG, 1}, {DX_REG, 2}, {BX_REG, 3}, {BP_REG, 5}, {SI_REG, 6}, {DI_REG, 7}};
    return first_eight.count(number) ? first_eight.at(number) : number - R8_REG + 8;
}

bool needs_scratch(rtx_insn *call)
{
    return !hook_leaves_block(call);
}

// The assembler gives a jump two bytes if its target is near.
bool may_be_short(rtx_insn *call)
{
    tree callee = called_function(call);
    return SIBLING_CALL_P(call) &&
           (!callee || !DECL_EXTERNAL(callee) || may_be_defined_in_asm(callee));
}

std::string door_pad(const std::string &label, bool)
{
    return label + ":\n" + pad();
}

bool can_arm_counting_pads()
{
    return true;
}

} // namespace arch
