// A block's hook stands anywhere in the code, so r11, the flags and the red zone may all be in use.
// Only the red zone's last word is always free: GCC keeps it out of frames (RED_ZONE_RESERVE).
#include "counting.h"

namespace
{

const char spare_word[] = "-128(%rsp)";

bool keeps_flags(const HARD_REG_SET &live)
{
    return TEST_HARD_REG_BIT(live, FLAGS_REG);
}

// For the counter's address; null if none is free. The flags are kept in rax.
const char *free_register(const HARD_REG_SET &live)
{
    if (!TEST_HARD_REG_BIT(live, R11_REG))
        return "%r11";
    for (const auto &candidate : general_registers)
        if (!TEST_HARD_REG_BIT(live, candidate.first) && !fixed_regs[candidate.first] &&
            !(candidate.first == AX_REG && keeps_flags(live)))
            return candidate.second;
    return nullptr;
}

std::string parking(const char *reg, const char *word, const std::string &text)
{
    return expand("\tmovq {reg}, {word}\n{text}\tmovq {word}, {reg}\n",
                  {{"reg", reg}, {"word", word}, {"text", text}});
}

// The count takes one instruction, so that no signal can split it.
std::string count(const arch::BlockSite &site, const std::string &reg, bool loads)
{
    std::string end = site.label + "_done";
    std::string reach = loads                    ? load_own_block(site.counter, end, reg)
                        : site.counter.may_sleep ? "\ttestq %r11, %r11\n\tjz " + end + "\n"
                                                 : "";
    return reach + increment(site.counter.displacement(), reg) + end + ":\n";
}

} // namespace

namespace arch
{

std::string block_hook(const BlockSite &site)
{
    const char *reg = free_register(site.live);
    std::string text =
        count(site, reg ? reg : "%r11", site.loads || TEST_HARD_REG_BIT(site.live, R11_REG));

    if (!reg)
        text = parking("%r11", spare_word, text);
    if (!keeps_flags(site.live))
        return text;
    // The addition overflows if the overflow flag was set.
    text = "\tlahf\n\tseto %al\n" + text + "\taddb $127, %al\n\tsahf\n";
    if (!TEST_HARD_REG_BIT(site.live, AX_REG))
        return text;
    if (reg)
        return parking("%rax", spare_word, text);
    return "\tleaq -8(%rsp), %rsp\n" +
           with_stack_lowered(8, parking("%rax", "-120(%rsp)", text) + "\tleaq 8(%rsp), %rsp\n");
}

int block_hook_price(const HARD_REG_SET &live)
{
    int address = !TEST_HARD_REG_BIT(live, R11_REG) ? 0 : free_register(live) ? 3 : 5;
    int flags = !keeps_flags(live) ? 0 : TEST_HARD_REG_BIT(live, AX_REG) ? 8 : 6;
    return 1 + address + flags;
}

bool is_exclusive_after(const rtx_insn *, bool)
{
    return false;
}

// The loop that probes a large frame moves the stack pointer by a constant.
uint64_t rounds_of(const rtx_insn *insn)
{
    rtx body = PATTERN(insn);
    if (GET_CODE(body) != PARALLEL || XVECLEN(body, 0) < 2 || GET_CODE(XVECEXP(body, 0, 0)) != SET)
        return 1;
    rtx probe = SET_SRC(XVECEXP(body, 0, 0));
    if (GET_CODE(probe) != UNSPEC_VOLATILE || XINT(probe, 1) != UNSPECV_PROBE_STACK_RANGE ||
        GET_CODE(XVECEXP(body, 0, 1)) != SET)
        return 1;
    return UINTVAL(XEXP(SET_SRC(XVECEXP(body, 0, 1)), 1)) >>
           (flag_stack_clash_protection ? param_stack_clash_protection_probe_interval
                                        : STACK_CHECK_PROBE_INTERVAL_EXP);
}

// One NOP fills any gap that GCC's usual alignment leaves, and 15 addresses in 16 leave a gap.
unsigned padding_instructions()
{
    return 1;
}

} // namespace arch
