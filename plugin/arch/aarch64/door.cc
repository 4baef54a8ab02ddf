// What an armed pad calls. lib/layout/abi.h has its dealings with the keeper.
#include "plugin/arch.h"

namespace
{

// A pad is where a call could be, so the flags are free. The vDSO and the runtime leave the vector
// registers alone. But a system call drops the predicates and the upper part of every SVE register,
// and leaves streaming mode, so the door saves that state before it makes or allows one.
// A pad may have moved the return address out of an unwinder's sight.
// x19: the door. x20: the thread pointer. x21: not zero if there are SVE registers, and odd in
// streaming mode. x29: the saved registers, by their numbers.
const char door_assembly[] = R"(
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
	.macro arctally_predicates single
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\single p\n, [sp, \n, mul vl]
	.endr
	.endm
	.macro arctally_vectors opcode	// st4b or ld4b of z0, p0, [x29]: four at a time is shortest
	ptrue p0.b
	.irp n, 0,1,2,3,4,5,6,7
	.inst \opcode + (4 * \n) + ((8 + \n) << 16)	// from -32 * VL up
	.endr
	.endm

	.arch_extension sve
	.type __arctally_door, %function
__arctally_door:
	.cfi_startproc
	.cfi_undefined x30
	stp x0, x1, [sp, -256]!
	.cfi_def_cfa_offset 256
	arctally_registers stp
	mov x29, sp
	.cfi_def_cfa_register x29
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
5:	mrs x21, id_aa64pfr1_el1	// the kernel answers these two, with no system call
	and x21, x21, 0xf << 24	// SME
	cbz x21, 3f
	mrs x21, s3_3_c4_c2_2	// svcr
	and x21, x21, 1
3:	mrs x0, id_aa64pfr0_el1
	and x0, x0, 0xf << 32	// SVE
	orr x21, x21, x0
	cbz x21, 3f
	addvl sp, sp, -32
	addvl sp, sp, -2
	arctally_predicates str
	arctally_vectors 0xe470e3a0
	tbz x21, 0, 3f
	mrs x0, fpsr		// which a change of mode sets
	str x0, [x29, 248]
	.inst 0xd503427f	// smstop sm
3:	ldr x3, [x19, {door_summons}]
	cbz x3, 7f
	ldr x3, [x3]
	mov x0, x19
	mov x1, x29
	isb			// the keeper may just have written the runtime's code
	blr x3
	mov x3, 0		// anything else means to knock again
	b 9f
7:	mov x0, 0
	ldr x1, [x19, {door_size}]
	mov x2, 5		// PROT_READ | PROT_EXEC
	mov x3, 0x22		// MAP_PRIVATE | MAP_ANONYMOUS
	mov x4, -1
	mov x5, 0
	mov x8, 222		// mmap
	svc 0
	tbnz x0, 63, 8f
	ldr x6, [x19, {door_code_size}]
	add x0, x0, x6
	sub x1, x1, x6
	mov x2, 3		// PROT_READ | PROT_WRITE
	mov x3, 0x32		// and MAP_FIXED
	svc 0
	tbnz x0, 63, 8f
	sub x0, x0, x6
8:	str x0, [x19, {door_memory}]
9:	cbz x21, 8f
	tbz x21, 0, 3f
	.inst 0xd503437f	// smstart sm
	ldr x0, [x29, 248]
	msr fpsr, x0
3:	arctally_vectors 0xa460e3a0
	arctally_predicates ldr
	mov sp, x29
8:	cbnz x3, 1b
6:	.cfi_def_cfa_register sp
	arctally_registers ldp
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
	ldr w2, [x19, {door_lease_end}]
	sub w2, w2, w0, lsl 3
	sub w2, w2, w1, lsr {lease_shift}
	cmp w2, {lease} + 1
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
	ldr x19, [x19, {door_board}]	// and then the door
	cbz x19, 2f
1:	dmb ish
	ldr w0, [x19, {door_lease_end}]
	dmb ish
	cbz w0, 2f
	bl __arctally_wait
	b.ls 1b
2:	mov x0, x19
	arctally_address x19, .Larctally_door
	cmp x0, x19
	b.ne 1b
	ldp x19, x30, [sp], 16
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
    return expand(door_assembly);
}
