#include "plugin/arch.h"

namespace arch
{

std::string pad()
{
    return "\tnop\n";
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

// No instruction restores the program counter without a register, and rt_sigreturn would make a
// sleep that was interrupted end early.
std::string door_code()
{
    return "";
}

} // namespace arch
