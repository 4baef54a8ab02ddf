#include "plugin/arch.h"

namespace arch
{

std::string pad()
{
    return "\tnop\n";
}

std::string lengthening(rtx_insn *)
{
    return "";
}

std::string reference_to(const std::string &label)
{
    return "\t.long " + label + "-.\n";
}

unsigned encoding_of(unsigned number)
{
    return number - R0_REGNUM;
}

bool needs_scratch(rtx_insn *call)
{
    return REG_P(*call_target(call));
}

bool may_be_short(rtx_insn *)
{
    return false;
}

std::string door_pad(const std::string &label, bool keeps_return_address)
{
    std::string text = label + ":\n" + pad();
    return keeps_return_address ? "\tmov x15, x30\n" + text + "\tmov x30, x15\n" : text;
}

bool can_arm_counting_pads()
{
    return false;
}

} // namespace arch
