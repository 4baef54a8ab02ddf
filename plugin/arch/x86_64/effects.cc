// What the hooks' instructions do, for the verifier.
#include "plugin/emit/verifier.h"

namespace
{

unsigned register_named(const std::string &operand)
{
    static const std::map<std::string, unsigned> numbers = {
        {"%rax", AX_REG},  {"%rbx", BX_REG},  {"%rcx", CX_REG},  {"%rdx", DX_REG},
        {"%rsi", SI_REG},  {"%rdi", DI_REG},  {"%rbp", BP_REG},  {"%rsp", SP_REG},
        {"%r8", R8_REG},   {"%r9", R9_REG},   {"%r10", R10_REG}, {"%r11", R11_REG},
        {"%r12", R12_REG}, {"%r13", R13_REG}, {"%r14", R14_REG}, {"%r15", R15_REG},
    };
    return numbers.count(operand) ? numbers.at(operand) : INVALID_REGNUM;
}

// The second is used only while the stack pointer is a word lower.
bool is_past_frame(const std::string &operand)
{
    return operand == "-128(%rsp)" || operand == "-120(%rsp)";
}

// The stubs' contracts are in stubs.cc. A call to any other label enters the function anew.
std::vector<Effect> effects_of_call(const std::string &callee)
{
    if (callee[0] == '.' && callee != ".Larctally_early")
        return {{Effect::STOPS}};
    return {{Effect::USES_STACK}, {Effect::WRITES, FLAGS_REG}, {Effect::WRITES, R11_REG}};
}

} // namespace

std::vector<Effect> arch::effects_of(const std::string &mnemonic,
                                     const std::vector<std::string> &operands)
{
    static const std::set<std::string> moves = {"movq", "leaq"};
    static const std::set<std::string> arithmetic = {"addq", "subq", "incq"};

    if (mnemonic == "ret")
        return {{Effect::STOPS}};
    if (mnemonic == "lahf")
        return {{Effect::COPIES, AX_REG, FLAGS_REG}};
    if (mnemonic == "sahf")
        return {{Effect::COPIES, FLAGS_REG, AX_REG}};
    // These complete the copy of the flags in rax, and unpack it.
    if (mnemonic == "seto" || mnemonic == "addb")
        return {{Effect::WRITES, mnemonic == "addb" ? unsigned{FLAGS_REG} : INVALID_REGNUM}};
    if (mnemonic == "leaq" && operands.back() == "%rsp")
        return {};
    if (mnemonic == "movq" && is_past_frame(operands.back()))
        return {{Effect::PARKS, register_named(operands[0])}};
    if (mnemonic == "movq" && is_past_frame(operands[0]))
        return {{Effect::RESTORES, register_named(operands.back())}};
    const std::string &last = operands.back();
    unsigned reg = register_named(last);
    Effect branch = {Effect::BRANCHES, INVALID_REGNUM, INVALID_REGNUM, last};

    if (mnemonic == "jmp")
        return {branch, {Effect::STOPS}};
    if (mnemonic[0] == 'j')
        return {branch};
    if (mnemonic == "call")
        return effects_of_call(last);
    if (mnemonic == "pushq" || mnemonic == "popq")
        return {{mnemonic == "pushq" ? Effect::SAVES : Effect::RESTORES, reg}};
    if (mnemonic == "xchgq")
        return {{Effect::SWAPS, reg, register_named(operands[0])}};
    if (mnemonic == "cmpq" || mnemonic == "testq")
        return {{Effect::WRITES, FLAGS_REG}};

    bool is_memory = last.find_first_of("(:") != std::string::npos;
    if (!(moves.count(mnemonic) || arithmetic.count(mnemonic)) ||
        (reg == INVALID_REGNUM && !is_memory))
        return {{Effect::UNKNOWN}};
    std::vector<Effect> effects;
    if (arithmetic.count(mnemonic))
        effects.push_back({Effect::WRITES, FLAGS_REG});
    if (last.find("(%rsp") != std::string::npos)
        effects.push_back({Effect::USES_STACK});
    if (!is_memory)
        effects.push_back({mnemonic == "movq" ? Effect::COPIES : Effect::WRITES, reg,
                           register_named(operands[0])});
    return effects;
}

bool arch::uses_red_zone()
{
    return ix86_red_zone_used;
}
