// What an armed pad calls. lib/layout/abi.h has its dealings with the keeper.
#include "plugin/arch.h"

namespace
{

// A pad is where a call could be, so the flags are free. The vDSO and the runtime leave the vector
// registers alone. The saved registers lie by their numbers. x19: the door. x20: the thread
// pointer. A pad may have moved the return address out of an unwinder's sight.
const char code[] = R"(
	.macro arctally_registers pair
	\pair x2, x3, [sp, 16]
	\pair x4, x5, [sp, 32]
	\pair x6, x7, [sp, 48]
	\pair x8, x9, [sp, 64]
	\pair x10, x11, [sp, 80]
	\pair x12, x13, [sp, 96]
	\pair x14, x15, [sp, 112]
	\pair x16, x17, [sp, 128]
	\pair x18, x19, [sp, 144]
	\pair x20, x21, [sp, 160]
	\pair x29, x30, [sp, 232]
	.endm

	.type __arctally_door, %function
__arctally_door:
	.cfi_startproc
	.cfi_undefined x30
	stp x0, x1, [sp, -256]!
	.cfi_def_cfa_offset 256
	arctally_registers stp
	arctally_address x19, .Larctally_door
	mrs x20, tpidr_el0
1:	ldrb w3, [x19, {door_state}]
	cmp w3, {ajar}
	b.lo 6f
	mov x2, 0
	add x0, x19, {door_admits_all}
	ldarb w0, [x0]
	cbnz w0, 5f
	add x1, x19, {door_knock}
	ldxr x0, [x1]
	cbnz x0, 2f
	stxr w0, x20, [x1]
	b 1b
2:	cmp x0, x20
	ccmp w3, {ajar}, 0, ne
	b.eq 6f		// another thread waits
	add x0, x19, {door_admitted}
	ldar x0, [x0]
	cmp x0, x20
	b.eq 4f
	bl __arctally_wait
	b.ls 1b
	mov w0, 1
	strb w0, [x19, {door_has_lapsed}]
	strb wzr, [x19, {door_state}]
	b 6f
4:	str xzr, [x19, {door_admitted}]
	stlr xzr, [x1]
	mov x2, 1
	ldr x0, [x19, {door_summons}]
	cbnz x0, 5f
	ldr x1, [x19, {door_size}]
	mov x2, 5		// PROT_READ | PROT_EXEC
	mov x3, 0x22		// MAP_PRIVATE | MAP_ANONYMOUS
	mov x4, -1
	mov x5, 0
	mov x8, 222		// mmap
	svc 0
	tbnz x0, 63, 8f
	ldr x21, [x19, {door_code_size}]
	add x0, x0, x21
	sub x1, x1, x21
	mov x2, 3		// PROT_READ | PROT_WRITE
	mov x3, 0x32		// and MAP_FIXED
	svc 0
	tbnz x0, 63, 8f
	sub x0, x0, x21
8:	str x0, [x19, {door_memory}]
	b 1b
5:	isb			// the keeper may just have written the runtime's code
	ldr x3, [x19, {door_summons}]
	ldr x3, [x3]
	mov x0, x19
	mov x1, sp
	blr x3
6:	arctally_registers ldp
	ldp x0, x1, [sp], 256
	.cfi_def_cfa_offset 0
	ret
	.cfi_endproc
	.size __arctally_door, .-__arctally_door

// Returns "higher" in the flags if the lease is over. The vDSO reads this clock with no system
// call.
	.type __arctally_wait, %function
__arctally_wait:
	.cfi_startproc
	stp x29, x30, [sp, -32]!
	.cfi_def_cfa_offset 32
	.cfi_offset x30, -24
	yield
	mov w0, 5		// CLOCK_REALTIME_COARSE
	add x1, sp, 16
	ldr x2, [x19, {door_clock}]
	blr x2
	ldp x0, x1, [sp, 16]
	ldr x2, [x19, {door_lease_end}]
	sub x2, x2, x0, lsl 3
	sub x2, x2, x1, lsr {lease_shift}
	cmp x2, {lease} + 1
	ldp x29, x30, [sp], 32
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	ret
	.cfi_endproc
	.size __arctally_wait, .-__arctally_wait

	.type __arctally_retire, %function
__arctally_retire:
	.cfi_startproc
	hint 34
	stp x19, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x19, -16
	.cfi_offset x30, -8
	arctally_address x19, .Larctally_door
	str xzr, [x19, {door_self}]
	dmb ish
1:	ldr x0, [x19, {door_lease_end}]
	cbz x0, 2f
	bl __arctally_wait
	b.ls 1b
2:	ldp x19, x30, [sp], 16
	.cfi_def_cfa_offset 0
	.cfi_restore x19
	.cfi_restore x30
	b __arctally_destruct
	.cfi_endproc
	.size __arctally_retire, .-__arctally_retire
)";

} // namespace

std::string arch::door_code()
{
    return expand(code);
}
