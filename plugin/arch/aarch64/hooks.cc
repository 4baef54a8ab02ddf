// x15 to x17 and the flags are dead at every direct call and at every function's entry. An indirect
// call also frees x13 and x14.
#include "plugin/arch.h"

namespace
{

enum { FIRST_SCRATCH = R0_REGNUM + 13, LAST_SCRATCH = R0_REGNUM + 17 };

// Goes to `label` if the slot in x16 has the highest bit of `mark`.
std::string branch_if_marked(int64_t mark, const std::string &label)
{
    return "\ttbnz x16, " + std::to_string(63 - __builtin_clzll(mark)) + ", " + label + "\n";
}

// Goes to `skip` if the module is asleep. `more_tests` find the slot in x16.
std::string load_delta(const Counter &counter, const std::string &skip,
                       const std::string &more_tests = "")
{
    std::string test = counter.may_sleep ? branch_if_marked(ARCTALLY_ASLEEP_AARCH64, skip) : "";
    return expand(R"(	adrp x16, {counter_slot}
	ldr x16, [x16, :lo12:{counter_slot}]
{tests}	mrs x17, tpidr_el0
	ldr x16, [x17, x16]
)",
                  {{"tests", test + more_tests}});
}

// Adds 1 at x16 in a way that a signal can't split. Adds 0 if the address has its top bit set,
// which the hardware ignores: see bootstrap.cc.
std::string increment(const std::string &label)
{
    if (TARGET_LSE)
        return R"(	lsr x17, x16, 63
	eor x17, x17, 1
	stadd x17, [x16]
)";
    return expand(R"({label}_retry:
	ldxr x17, [x16]
	add x17, x17, 1
	add x17, x17, x16, asr 63
	stxr w15, x17, [x16]
	cbnz w15, {label}_retry
)",
                  {{"label", label}});
}

std::string bump(const Counter &counter, const std::string &label)
{
    int offset = counter.displacement();
    return expand(R"(	adrp x17, {base}
	ldr x17, [x17, :lo12:{base}]
	add x16, x16, x17
	{adjust} x16, x16, {offset}
)",
                  {{"base", counter.base_label()},
                   {"adjust", offset < 0 ? "sub" : "add"},
                   {"offset", std::to_string(abs(offset))}}) +
           increment(label);
}

std::string count(const Counter &counter, const std::string &label, bool keeps_scratch)
{
    std::string text =
        load_delta(counter, label + "_done") + bump(counter, label) + label + "_done:\n";
    if (!keeps_scratch)
        return text;
    return "\tstp x15, x16, [sp, -32]!\n" +
           with_stack_lowered(32, "\tstr x17, [sp, 16]\n" + text +
                                      "\tldr x17, [sp, 16]\n\tldp x15, x16, [sp], 32\n");
}

bool is_any_scratch_in(const HARD_REG_SET &registers)
{
    std::vector<unsigned> scratch = arch::scratch_registers();
    return std::any_of(scratch.begin(), scratch.end(),
                       [&](unsigned number) { return TEST_HARD_REG_BIT(registers, number); });
}

// A system call, which the slow paths can make, destroys the arguments of such a function.
bool passes_scalable_vectors(const function_abi &abi)
{
    return abi.id() == ARM_PCS_SVE;
}

} // namespace

namespace arch
{

const char *unsupported_options()
{
    if (TARGET_ILP32 || BYTES_BIG_ENDIAN)
        return "only 64-bit little-endian code is supported";
    for (unsigned number = FIRST_SCRATCH; number <= LAST_SCRATCH; number++)
        if (fixed_regs[number] || !default_function_abi.clobbers_full_reg_p(number))
            return "one of the registers x13 to x17 is reserved";
    return nullptr;
}

bool has_unusual_convention(tree decl)
{
    return passes_scalable_vectors(fndecl_abi(decl));
}

std::vector<unsigned> scratch_registers()
{
    return {R0_REGNUM + 15, IP0_REGNUM, IP1_REGNUM};
}

unsigned flags_register()
{
    return CC_REGNUM;
}

bool begins_known_prologue(rtx_insn *)
{
    return false;
}

bool is_marker(rtx_insn *insn)
{
    rtx body = PATTERN(insn);
    if (GET_CODE(body) == UNSPEC_VOLATILE)
        return XINT(body, 1) == UNSPECV_BTI_C || XINT(body, 1) == UNSPECV_BTI_J ||
               XINT(body, 1) == UNSPECV_BTI_JC;
    // Signing the return address doubles as a branch target marker.
    rtx source = GET_CODE(body) == SET ? SET_SRC(body) : body;
    return GET_CODE(source) == UNSPEC &&
           (XINT(source, 1) == UNSPEC_PACIASP || XINT(source, 1) == UNSPEC_PACIBSP);
}

bool is_tls_call(rtx_insn *call)
{
    rtx target = *call_target(call);
    return GET_CODE(target) == UNSPEC ||
           (SYMBOL_REF_P(target) && strcmp(XSTR(target, 0), "__tls_get_addr") == 0);
}

bool emits_call(rtx_insn *)
{
    return true;
}

// If __arctally_run_early has had to set the zero word, the rest of the function runs as a
// subroutine, so that the word can be cleared when it returns. A return address signed on entry
// can't be carried through that, so it is stripped, and signed anew.
std::string early_hook(const std::string &label)
{
    bool signs = aarch64_return_address_signing_enabled();
    return expand(R"(	mov x15, x30
	bl __arctally_run_early
	mov x30, x15
	cbz x16, {label}_ready
{strip}	stp x29, x30, [sp, -16]!
	bl {label}_nested
	mrs x17, tpidr_el0
	str xzr, [x17, {zero_word}]
	ldp x29, x30, [sp], 16
	ret
{label}_nested:
{sign}{label}_ready:
)",
                  {{"label", label},
                   {"zero_word", std::to_string(zero_word_offset())},
                   {"strip", signs ? "\thint 7\n" : ""},
                   {"sign", signs ? "\thint 25\n" : ""}});
}

// Until the runtime attaches there may be no thread pointer, and on a stack that the program has
// supplied glibc does not clear the zero word. __arctally_arrive sees to both, and every other hook
// runs after an entry hook.
EntryHook entry_hook(const Counter &counter, const std::string &label, bool)
{
    return {load_delta(counter, label + "_counted",
                       branch_if_marked(ARCTALLY_UNATTACHED_AARCH64, label + "_no_delta")) +
                expand(R"(	cbnz x16, {label}_count
{label}_no_delta:
	mov x15, x30
	bl __arctally_arrive
	mov x30, x15
{label}_count:
)",
                       {{"label", label}}) +
                bump(counter, label) + label + "_counted:\n",
            ""};
}

const char *system_call_number_stem()
{
    return "8";
}

const char *system_call_mnemonic()
{
    return "svc";
}

std::string system_call_hook()
{
    return "\tstp x16, x17, [sp, -32]!\n" + with_stack_lowered(32, R"(	str x30, [sp, 16]
	bl __arctally_system_call
	ldr x30, [sp, 16]
	ldp x16, x17, [sp], 32
)");
}

// An offset has to fit an add instruction's twelve bits.
unsigned group_capacity()
{
    return 4096 / sizeof(uint64_t);
}

unsigned block_register()
{
    return INVALID_REGNUM;
}

bool hook_leaves_block(rtx_insn *)
{
    return false;
}

bool calls_are_direct()
{
    return false;
}

bool clears_registers(tree)
{
    gcc_unreachable();
}

std::string load_block(const Counter &, Load)
{
    gcc_unreachable();
}

std::string load_stub(const Counter &)
{
    gcc_unreachable();
}

std::string direct_hook(const CallSite &site)
{
    return count(site.counter, site.label, REG_P(*call_target(site.call)));
}

std::string block_hook(const BlockSite &site)
{
    return count(site.counter, site.label, is_any_scratch_in(site.live));
}

int block_hook_price(const HARD_REG_SET &live)
{
    return is_any_scratch_in(live) ? 3 : 2;
}

bool is_exclusive_after(const rtx_insn *insn, bool is_exclusive_before)
{
    subrtx_iterator::array_type parts;
    FOR_EACH_SUBRTX (part, parts, PATTERN(insn), NONCONST)
        if (*part && GET_CODE(*part) == UNSPEC_VOLATILE &&
            (XINT(*part, 1) == UNSPECV_LX || XINT(*part, 1) == UNSPECV_SX))
            return XINT(*part, 1) == UNSPECV_LX;
    return is_exclusive_before;
}

// A probe loop has a round for every 64 KB, and only in frames of more than four.
uint64_t rounds_of(const rtx_insn *)
{
    return 1;
}

// Half of the labels need a NOP, and which ones depends on all the code before them.
unsigned padding_instructions()
{
    return 0;
}

bool caches_targets()
{
    return false;
}

rtx detour_condition()
{
    gcc_unreachable();
}

Hook indirect_hook(const CallSite &site)
{
    const std::string &label = site.label;
    // While the module is asleep, no entry hook clears the zero word.
    std::string test = site.counter.may_sleep
                           ? branch_if_marked(ARCTALLY_UNATTACHED_AARCH64, label + "_miss")
                           : "";
    std::string text = expand(R"(	mov x14, x16
	adrp x16, {table_slot}
	ldr x16, [x16, :lo12:{table_slot}]
{test}	mrs x17, tpidr_el0
	ldr x16, [x17, x16]
	cmp x16, 0
	b.le {label}_miss
	adr x13, {label}
	movz w15, {factor_low}
	movk w15, {factor_high}, lsl 16
	mul w15, w15, w13
	ldr x17, [x16, {table_mask}]
	add x15, x15, x14, lsl {hash_shift}
	and x15, x17, x15
	add x16, x16, x15
	ldr x15, [x16, {bucket_target}]
	cmp x15, x14
	ldr x15, [x16, {bucket_site}]
	ccmp x15, x13, 0, eq
	b.ne {label}_miss
	add x16, x16, {bucket_count}
{increment}	b {label}_done
{label}_miss:
	mov x15, x30
	bl __arctally_miss
{label}:
	mov x30, x15
{label}_done:
	mov x16, x14
)",
                              {{"label", label},
                               {"test", test},
                               {"factor_low", std::to_string(ARCTALLY_SALT_FACTOR & 0xffff)},
                               {"factor_high", std::to_string(ARCTALLY_SALT_FACTOR >> 16)},
                               {"increment", increment(label)}});
    return {text, "", ""};
}

unsigned target_register(rtx_insn *call)
{
    return passes_scalable_vectors(insn_callee_abi(call)) ? INVALID_REGNUM : IP0_REGNUM;
}

rtx register_call_pattern(rtx_insn *call)
{
    return PATTERN(call);
}

std::string in_native_syntax(const std::string &text)
{
    return text;
}

// tcbhead_t::private
int zero_word_offset()
{
    return 8;
}

int64_t first_counter_slot()
{
    return ARCTALLY_UNATTACHED_AARCH64 | zero_word_offset();
}

// There is no second spare word, so the probe takes a negative value for no table.
int64_t first_table_slot()
{
    return first_counter_slot();
}

} // namespace arch
