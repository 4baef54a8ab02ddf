// The hooks' slow paths, as far as they lie in the module. They use bootstrap.cc's macros.
#include "plugin/arch.h"

namespace
{

// The caller keeps its own return address in x15. Out: x16, the thread's delta. Preserves every
// other register but x17.
const char arrive[] = R"(	adrp x16, {counter_slot}
	ldr x16, [x16, :lo12:{counter_slot}]
	tst x16, {unattached}
	b.eq 2f
	adrp x17, {indirect}	// the constructor sets this
	ldr x17, [x17, :lo12:{indirect}]
	cbnz x17, 1f
	str x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -16
	bl __arctally_run_early
	ldr x30, [sp], 16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	cbnz x16, 4f
1:	mrs x17, tpidr_el0
	ldr x16, [x17, {zero_word}]
	cbz x16, 2f
	eor x16, x16, 1 << 63
	cbnz x16, 3f
	mov x16, 1 << 63
	ret
3:	str xzr, [x17, {zero_word}]	// it held whatever was on the program's own stack
2:	mov x16, 0
	adrp x17, {enter}
	ldr x17, [x17, :lo12:{enter}]
	cbz x17, 4f
	arctally_address x16, __arctally_descriptor
	br x17
4:	ret
)";

// In: x14, the target; x30, the site. Preserves all but x13, x16 and x17.
const char miss[] = R"(	adrp x17, {indirect}
	ldr x17, [x17, :lo12:{indirect}]
	cbz x17, 1f
	br x17
1:	mrs x17, tpidr_el0
	ldr x17, [x17, {zero_word}]
	cbnz x17, 7f
	arctally_address x16, .Larctally_early_arcs
	adrp x17, {early_arcs}
	str x16, [x17, :lo12:{early_arcs}]
	add x13, x16, {early_bytes}
2:	ldr x17, [x16, {early_site}]
	cbnz x17, 3f
	str x30, [x16, {early_site}]
	str x14, [x16, {early_target}]
	b 5f
3:	cmp x17, x30
	ldr x17, [x16, {early_target}]
	ccmp x17, x14, 0, eq
	b.eq 5f
	add x16, x16, {early_size}
	cmp x16, x13
	b.lo 2b
	arctally_address x16, {early_arcs_lost}-{early_count}
5:	add x16, x16, {early_count}
6:	ldxr x17, [x16]
	add x17, x17, 1
	stxr w13, x17, [x16]
	cbnz w13, 6b
7:	ret
)";

// Gives the thread a thread pointer if it has none. If the module is not relocated yet, sets the
// zero word so that the base words lead to memory all the same, and returns with x16 not zero.
const char run_early[] = R"(	mrs x17, tpidr_el0
	cbnz x17, 1f
	arctally_address x17, {zero_words}-{zero_word}
	msr tpidr_el0, x17
1:	arctally_address x16, __arctally_descriptor
	adrp x17, {self}
	ldr x17, [x17, :lo12:{self}]
	subs x16, x16, x17
	b.ne 4f
	adrp x17, {early_word}	// it is relocated by now
	ldr x17, [x17, :lo12:{early_word}]
	cbnz x17, 5f
	ret
4:	cbnz x17, 2f
	adrp x17, {scratch_counters}	// the base words are all zero
	ldr x16, [x17, :lo12:{scratch_counters}]
	cbnz x16, 2f
	stp x0, x1, [sp, -64]!
	.cfi_adjust_cfa_offset 64
	stp x2, x3, [sp, 16]
	stp x4, x5, [sp, 32]
	str x8, [sp, 48]
	mov x8, 222		// mmap
	mov x0, 0
	mov x1, 4096
	mov x2, 3		// PROT_READ | PROT_WRITE
	mov x3, 0x22		// MAP_PRIVATE | MAP_ANONYMOUS
	mov x4, -1
	mov x5, 0
	svc 0
	add x16, x0, {base_bias}
	str x16, [x17, :lo12:{scratch_counters}]
	ldr x8, [sp, 48]
	ldp x4, x5, [sp, 32]
	ldp x2, x3, [sp, 16]
	ldp x0, x1, [sp], 64
	.cfi_adjust_cfa_offset -64
2:	orr x16, x16, 1 << 63
5:	mrs x17, tpidr_el0
	str x16, [x17, {zero_word}]
	adrp x17, {early_word}
	str x16, [x17, :lo12:{early_word}]
	ret
)";

std::string stub(const std::string &name, const char *code)
{
    return weak_function(
        name, expand(code, {{"zero_word", std::to_string(arch::zero_word_offset())},
                            {"unattached", std::to_string(ARCTALLY_UNATTACHED_AARCH64)}}));
}

} // namespace

std::string arch::entry_stubs(bool)
{
    return stub("arrive", arrive) + stub("run_early", run_early);
}

std::string arch::indirect_stub()
{
    return stub("miss", miss);
}

std::string arch::system_call_stub()
{
    return expand(R"(	adrp x16, {system_call}
	ldr x16, [x16, :lo12:{system_call}]
	cbz x16, 1f
	br x16
1:	ret
)");
}
