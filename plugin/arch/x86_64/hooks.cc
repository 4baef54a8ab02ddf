// r11 and the flags are dead at every call and at every function's entry, and nothing is live in
// the red zone there, so a hook may use all three and make a call of its own.
#include "counting.h"

namespace
{

const char *register_name(unsigned number)
{
    for (const auto &candidate : general_registers)
        if (candidate.first == number)
            return candidate.second;
    return nullptr;
}

// Whether `call` destroys the register and takes no argument in it.
bool is_dead_at(rtx_insn *call, unsigned number)
{
    return !fixed_regs[number] && insn_callee_abi(call).clobbers_full_reg_p(number) &&
           !find_reg_fusage(call, USE, gen_rtx_REG(DImode, number));
}

bool is_free_at(rtx_insn *call, unsigned number)
{
    return is_dead_at(call, number) && !refers_to_regno_p(number, *call_target(call));
}

unsigned first_dead_register(rtx_insn *call)
{
    for (const auto &candidate : general_registers)
        if (is_dead_at(call, candidate.first))
            return candidate.first;
    return INVALID_REGNUM;
}

std::string saving(const char *reg, const std::string &text)
{
    return expand("\tpushq {reg}\n{text}\tpopq {reg}\n", {{"reg", reg}, {"text", text}});
}

// Has the block in r11 afterwards, or goes to `skip` if the module is asleep.
std::string reach_block(const arch::CallSite &site, const std::string &skip)
{
    if (site.load == arch::Load::FAST)
        return load_own_block(site.counter, skip);
    return arch::load_block(site.counter, site.load) +
           (site.counter.may_sleep ? "\ttestq %r11, %r11\n\tjz " + skip + "\n" : "");
}

} // namespace

namespace arch
{

const char *unsupported_options()
{
    if (!TARGET_LP64)
        return "only 64-bit code is supported";
    if (fixed_regs[R11_REG] || !default_function_abi.clobbers_full_reg_p(R11_REG))
        return "register r11 is reserved";
    if (flag_split_stack)
        return "-fsplit-stack is not supported";
    if (ix86_cmodel == CM_KERNEL)
        return "kernel code is not supported";
    return nullptr;
}

bool has_unusual_convention(tree decl)
{
    tree attributes = TYPE_ATTRIBUTES(TREE_TYPE(decl));
    return lookup_attribute("interrupt", attributes) ||
           lookup_attribute("no_caller_saved_registers", attributes);
}

std::vector<unsigned> scratch_registers()
{
    return {R11_REG};
}

unsigned flags_register()
{
    return FLAGS_REG;
}

// These push the frame pointer and set it.
bool begins_known_prologue(rtx_insn *insn)
{
    rtx set = !optimize && !crtl->stack_realign_needed && prologue_contains(insn) ? single_set(insn)
                                                                                  : NULL_RTX;

    return set && frame_pointer_needed &&
           (rtx_equal_p(SET_DEST(set), hard_frame_pointer_rtx) ||
            (MEM_P(SET_DEST(set)) && rtx_equal_p(SET_SRC(set), hard_frame_pointer_rtx)));
}

bool is_marker(rtx_insn *insn)
{
    rtx body = PATTERN(insn);
    return GET_CODE(body) == UNSPEC_VOLATILE &&
           (XINT(body, 1) == UNSPECV_NOP_ENDBR || XINT(body, 1) == UNSPECV_PATCHABLE_AREA);
}

bool is_tls_call(rtx_insn *call)
{
    rtx body = PATTERN(call);
    for (int i = 0; GET_CODE(body) == PARALLEL && i < XVECLEN(body, 0); i++) {
        rtx part = XVECEXP(body, 0, i);
        if (GET_CODE(part) == UNSPEC &&
            (XINT(part, 1) == UNSPEC_TLS_GD || XINT(part, 1) == UNSPEC_TLS_LD_BASE))
            return true;
    }
    return false;
}

// The address is a constant only in vzeroupper: a program's call to a number takes a register.
bool emits_call(rtx_insn *call)
{
    return !get_call_rtx_from(call) || !CONST_INT_P(*call_target(call));
}

// If the stub has had to set the zero word, the rest of the function runs as a subroutine,
// so that the word can be cleared when it returns.
std::string early_hook(const std::string &label)
{
    return expand(R"(	leaq __arctally_descriptor(%rip), %r11
	call .Larctally_early
	jz {label}_ready
	pushq %rax
	call {label}_ready
	popq %r11
	movq $0, %fs:{zero_word}
	ret
{label}_ready:
)",
                  {{"label", label}, {"zero_word", std::to_string(zero_word_offset())}});
}

// Until the runtime attaches there may be no thread pointer, which the stub sees to. From then on
// the slot is negative, or in a process that was woken from outside, above the value for sleep.
// Every other hook runs after an entry hook.
EntryHook entry_hook(const Counter &counter, const std::string &label, bool may_lack_thread_pointer)
{
    Values values = {{"label", label},
                     {"asleep", std::to_string(ARCTALLY_ASLEEP_X86_64)},
                     {"delta", counter.has_local_delta ? local_delta_operand : "%fs:(%r11)"},
                     {"stub", counter.has_local_delta ? "arrive_locally" : "arrive"}};
    std::string text = counter.has_local_delta ? "" : "\tmovq {counter_slot}(%rip), %r11\n";

    if (counter.may_sleep)
        text += "\tsubq ${asleep}, %r11\n\tjz {label}_counted\n\tjb {label}_new_thread\n"
                "\taddq ${asleep}, %r11\n";
    else if (may_lack_thread_pointer)
        text += "\ttestq %r11, %r11\n\tjns {label}_new_thread\n";
    text += R"(	movq {delta}, %r11
	testq %r11, %r11
	jz {label}_new_thread
{label}_count:
)";
    return {expand(text, values) + add_base(counter) + increment(counter.displacement()) + label +
                "_counted:\n",
            expand("{label}_new_thread:\n\tcall __arctally_{stub}\n\tjmp {label}_count\n", values)};
}

const char *system_call_number_stem()
{
    return "ax";
}

const char *system_call_mnemonic()
{
    return "syscall";
}

// An asm statement reads no flag that it has not set.
std::string system_call_hook()
{
    return "\tleaq -128(%rsp), %rsp\n" +
           with_stack_lowered(128, "\tcall __arctally_system_call\n\tleaq 128(%rsp), %rsp\n");
}

// An offset of one byte.
unsigned group_capacity()
{
    return 2 * ARCTALLY_BASE_BIAS / sizeof(uint64_t);
}

unsigned block_register()
{
    return R11_REG;
}

bool hook_leaves_block(rtx_insn *call)
{
    return is_free_at(call, R11_REG);
}

bool calls_are_direct()
{
    return ix86_cmodel != CM_LARGE && ix86_cmodel != CM_LARGE_PIC && !flag_force_indirect_call;
}

bool clears_registers(tree decl)
{
    return flag_zero_call_used_regs > zero_regs_flags::SKIP ||
           lookup_attribute("zero_call_used_regs", DECL_ATTRIBUTES(decl));
}

std::string load_block(const Counter &group, Load form)
{
    static unsigned serial = 0;

    if (form != Load::FAST)
        return form == Load::SHORT ? "\tcall __arctally_load\n" : "";
    std::string end = ".Larctally_load" + std::to_string(serial++);
    return load_own_block(group, end) + end + ":\n";
}

std::string load_stub(const Counter &group)
{
    return expand(R"(	.type __arctally_load, @function
__arctally_load:
	.cfi_startproc
{load}	ret
	.cfi_endproc
	.size __arctally_load, .-__arctally_load
)",
                  {{"load", load_block(group, Load::FAST)}});
}

std::string direct_hook(const CallSite &site)
{
    std::string end = site.label + "_done";
    std::string text =
        reach_block(site, end) + increment(site.counter.displacement()) + end + ":\n";
    return hook_leaves_block(site.call) ? text : saving("%r11", text);
}

bool caches_targets()
{
    return true;
}

Hook indirect_hook(const CallSite &site)
{
    int cache = site.counter.displacement();
    std::string target = register_name(REGNO(*call_target(site.call)));
    std::string swap = target == "%rax" ? "" : "\txchgq " + target + ", %rax\n";

    return {reach_block(site, site.label + "_done") + "\tcmpq " + target + ", " +
                std::to_string(cache) + "(%r11)\n",
            increment(cache + static_cast<int>(sizeof(uint64_t))) + site.label + "_done:\n",
            swap + "\tcall __arctally_miss\n" + site.label + ":\n" + swap};
}

rtx detour_condition()
{
    return gen_rtx_NE(VOIDmode, gen_rtx_REG(CCZmode, FLAGS_REG), const0_rtx);
}

unsigned target_register(rtx_insn *call)
{
    rtx target = *call_target(call);
    if (!is_dead_at(call, R11_REG))
        return INVALID_REGNUM;
    return REG_P(target) && register_name(REGNO(target)) && !fixed_regs[REGNO(target)]
               ? REGNO(target)
               : first_dead_register(call);
}

rtx register_call_pattern(rtx_insn *call)
{
    rtx body = PATTERN(call);
    if (GET_CODE(body) != PARALLEL || XVECLEN(body, 0) != 2)
        return body;
    rtx marker = XVECEXP(body, 0, 1);
    bool is_memory_tail_call = GET_CODE(marker) == UNSPEC && XINT(marker, 1) == UNSPEC_PEEPSIB;
    return is_memory_tail_call ? XVECEXP(body, 0, 0) : body;
}

std::string in_native_syntax(const std::string &text)
{
    if (ix86_asm_dialect != ASM_INTEL)
        return text;
    return "\t.att_syntax prefix\n" + text + "\n\t.intel_syntax noprefix\n";
}

// The two words of tcbhead_t::unused_vgetcpu_cache.
int zero_word_offset()
{
    return 0x38;
}

int64_t first_counter_slot()
{
    return zero_word_offset();
}

int64_t first_table_slot()
{
    return 0x40;
}

} // namespace arch
