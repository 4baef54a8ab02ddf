// The steps that all hooks take to reach a counter and bump it.
#ifndef ARCTALLY_PLUGIN_ARCH_X86_64_COUNTING_H
#define ARCTALLY_PLUGIN_ARCH_X86_64_COUNTING_H

#include "plugin/arch.h"

// In the order of preference for a hook that needs more than r11.
const std::pair<unsigned, const char *> general_registers[] = {
    {AX_REG, "%rax"},  {R10_REG, "%r10"}, {R9_REG, "%r9"},   {R8_REG, "%r8"},   {CX_REG, "%rcx"},
    {DX_REG, "%rdx"},  {SI_REG, "%rsi"},  {DI_REG, "%rdi"},  {BX_REG, "%rbx"},  {BP_REG, "%rbp"},
    {R12_REG, "%r12"}, {R13_REG, "%r13"}, {R14_REG, "%r14"}, {R15_REG, "%r15"},
};

const char local_delta_operand[] = "%fs:__arctally_delta@tpoff";

inline std::string add_base(const Counter &counter, const std::string &reg = "%r11")
{
    return "\taddq " + counter.base_label() + "(%rip), " + reg + "\n";
}

// Puts the counter's block in the register. Goes to `skip`, with 0 there, if the module is asleep.
inline std::string load_own_block(const Counter &counter, const std::string &skip,
                                  const std::string &reg = "%r11")
{
    const char *text = counter.has_local_delta ? "\tmovq {local}, {reg}\n"
                       : !counter.may_sleep
                           ? "\tmovq {counter_slot}(%rip), {reg}\n\tmovq %fs:({reg}), {reg}\n"
                           : R"(	movq {counter_slot}(%rip), {reg}
	subq ${asleep}, {reg}
	jz {skip}
	movq %fs:{asleep}({reg}), {reg}
)";
    return expand(text, {{"asleep", std::to_string(ARCTALLY_ASLEEP_X86_64)},
                         {"local", local_delta_operand},
                         {"skip", skip},
                         {"reg", reg}}) +
           add_base(counter, reg);
}

inline std::string increment(int displacement, const std::string &reg = "%r11")
{
    return "\tincq " + std::to_string(displacement) + "(" + reg + ")\n";
}

#endif
