// What the hooks' instructions do, for the verifier.
#include "plugin/emit/verifier.h"

namespace
{

unsigned register_named(const std::string &operand)
{
    bool is_general =
        operand.size() > 1 && (operand[0] == 'x' || operand[0] == 'w') && ISDIGIT(operand[1]);
    return is_general ? R0_REGNUM + strtoul(&operand[1], nullptr, 10) : INVALID_REGNUM;
}

// The stubs' contracts are in bootstrap.cc. A call to a label enters the function anew.
std::vector<Effect> effects_of_call(const std::string &callee)
{
    if (callee[0] == '.')
        return {{Effect::STOPS}};
    std::vector<Effect> effects = {{Effect::USES_STACK},
                                   {Effect::WRITES, CC_REGNUM},
                                   {Effect::WRITES, IP0_REGNUM},
                                   {Effect::WRITES, IP1_REGNUM},
                                   {Effect::WRITES, LR_REGNUM}};
    if (callee == "__arctally_miss")
        effects.push_back({Effect::WRITES, R0_REGNUM + 13});
    return effects;
}

std::vector<Effect> effects_on_stack(const std::string &mnemonic,
                                     const std::vector<std::string> &operands)
{
    std::vector<Effect> effects;
    for (const std::string &operand : operands)
        if (register_named(operand) != INVALID_REGNUM)
            effects.push_back(
                {mnemonic[0] == 's' ? Effect::SAVES : Effect::RESTORES, register_named(operand)});
    return effects;
}

} // namespace

std::vector<Effect> arch::effects_of(const std::string &mnemonic,
                                     const std::vector<std::string> &operands)
{
    static const std::set<std::string> branches = {"b.ne", "b.le", "cbz", "cbnz", "tbnz"};
    static const std::set<std::string> write_first = {"adr", "adrp", "add",  "sub",  "and",
                                                      "eor", "lsr",  "movz", "movk", "mrs",
                                                      "mul", "ldr",  "ldxr", "stxr"};

    if (mnemonic == "ret")
        return {{Effect::STOPS}};
    if (mnemonic == "nop")
        return {};
    if (operands.empty())
        return {{Effect::UNKNOWN}};
    Effect branch = {Effect::BRANCHES, INVALID_REGNUM, INVALID_REGNUM, operands.back()};
    auto is_stack = [](const std::string &operand) { return operand.rfind("[sp", 0) == 0; };

    if (mnemonic == "b")
        return {branch, {Effect::STOPS}};
    if (branches.count(mnemonic))
        return {branch};
    if (mnemonic == "bl")
        return effects_of_call(operands[0]);
    if (std::any_of(operands.begin(), operands.end(), is_stack))
        return effects_on_stack(mnemonic, operands);
    if (mnemonic == "cmp" || mnemonic == "ccmp")
        return {{Effect::WRITES, CC_REGNUM}};
    if (mnemonic == "mov")
        return {{Effect::COPIES, register_named(operands[0]), register_named(operands[1])}};
    if (write_first.count(mnemonic))
        return {{Effect::WRITES, register_named(operands[0])}};
    // The hints only sign the return address, or strip its signature.
    if (mnemonic == "str" || mnemonic == "stadd" || mnemonic == "hint")
        return {};
    return {{Effect::UNKNOWN}};
}

bool arch::uses_red_zone()
{
    return false;
}
