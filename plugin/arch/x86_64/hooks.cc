// r11 and the flags are dead at every call and at every function's entry, and nothing is live in
// the red zone there, so a hook may use all three and make a call of its own.
#include "arch.h"

namespace
{

struct Register {
    unsigned number;
    const char *name;
};

bool is_free_at(rtx_insn *call, unsigned number)
{
    rtx reg = gen_rtx_REG(DImode, number);
    return !fixed_regs[number] && insn_callee_abi(call).clobbers_full_reg_p(number) &&
           !find_reg_fusage(call, USE, reg) && !reg_overlap_mentioned_p(reg, *call_target(call));
}

const char *second_scratch(rtx_insn *call)
{
    static const Register candidates[] = {
        {AX_REG, "%rax"}, {R9_REG, "%r9"}, {R8_REG, "%r8"}, {CX_REG, "%rcx"}, {DX_REG, "%rdx"},
    };
    for (const Register &candidate : candidates)
        if (is_free_at(call, candidate.number))
            return candidate.name;
    return nullptr;
}

std::string saving(const char *reg, const std::string &text)
{
    return expand("\tpushq {reg}\n{text}\tpopq {reg}\n", {{"reg", reg}, {"text", text}});
}

const char load_delta[] = R"(	movq {counter_slot}(%rip), %r11
	movq %fs:(%r11), %r11
)";

std::string bump(const Counter &counter)
{
    return expand(
        R"(	addq {base}(%rip), %r11
	incq {offset}(%r11)
)",
        {{"base", counter.base_label()}, {"offset", std::to_string(counter.displacement())}});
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

bool must_come_first(rtx_insn *insn)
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

// If __arctally_early has had to set the zero word, the rest of the function runs as a subroutine,
// so that the word can be cleared when it returns.
std::string early_hook(const std::string &label)
{
    return expand(R"(	call __arctally_early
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

std::string entry_hook(const Counter &counter, const std::string &label)
{
    return expand(load_delta) +
           expand(R"(	cmpq {armed}(%rip), %r11
	jb {label}_new_thread
	.subsection 1
{label}_new_thread:
	call __arctally_enter
	jmp {label}_count
	.subsection 0
{label}_count:
)",
                  {{"label", label}}) +
           bump(counter);
}

std::string direct_hook(rtx_insn *call, const Counter &counter, const std::string &label)
{
    std::string text = expand(load_delta) + bump(counter);
    return (is_free_at(call, R11_REG) ? text : saving("%r11", text)) + label + ":\n";
}

std::string indirect_hook(rtx_insn *call, uint32_t salt, const std::string &label)
{
    Values values = {{"label", label}, {"salt", std::to_string(salt)}};
    std::string slow_path = expand(R"(	movl ${salt}, %r10d
	call __arctally_indirect
{label}:
)",
                                   values);
    if (!is_free_at(call, R10_REG))
        return saving("%r10", slow_path);
    const char *bucket = second_scratch(call);
    if (!bucket)
        return slow_path;

    values["bucket"] = bucket;
    return expand(R"(	movq {table_slot}(%rip), {bucket}
	movq %fs:({bucket}), {bucket}
	testq {bucket}, {bucket}
	jz {label}_miss
	imulq ${salt}, %r11, %r10
	shrq ${hash_shift}, %r10
	andq {table_mask}({bucket}), %r10
	addq %r10, {bucket}
	leaq {label}(%rip), %r10
	cmpq %r11, {bucket_target}({bucket})
	jne {label}_miss
	cmpq %r10, {bucket_site}({bucket})
	jne {label}_miss
	incq {bucket_count}({bucket})
	jmp {label}
{label}_miss:
)",
                  values) +
           slow_path;
}

unsigned target_register(rtx_insn *call)
{
    bool is_free = insn_callee_abi(call).clobbers_full_reg_p(R11_REG) &&
                   !find_regno_fusage(call, USE, R11_REG);
    return is_free ? R11_REG : INVALID_REGNUM;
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

int null_table_offset()
{
    return 0x40;
}

} // namespace arch
