#include "properties.inc"
#include "runtime/arch/detours.h"

#define FRAME (16 + DETOUR_SIZE)
#define FIELD(name) [x29, 16 + DETOUR_##name]

	.macro each_argument pair
	\pair x0, x1, [x29, 16]
	\pair x2, x3, [x29, 32]
	\pair x4, x5, [x29, 48]
	\pair x6, x7, [x29, 64]
	.endm

	.macro leave_frame
	ldp x29, x30, [sp], FRAME
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	.endm

	.text
	.globl detours, detour_return, __arctally_detours
	.hidden detours, detour_return, __arctally_detours
	.type detours, %function
	.balign DETOUR_SPACING
detours:
__arctally_detours:
	.cfi_startproc
	.set .Lnumber, 0
	.rept DETOUR_COUNT
	hint 34			/* bti c */
	mov x17, .Lnumber
	b 1f
	.balign DETOUR_SPACING
	.set .Lnumber, .Lnumber + 1
	.endr
1:	stp x29, x30, [sp, -FRAME]!
	.cfi_def_cfa_offset FRAME
	.cfi_offset x29, -FRAME
	.cfi_offset x30, 8-FRAME
	mov x29, sp
	.cfi_def_cfa_register x29
	each_argument stp
	str x17, FIELD(NUMBER)
	add x17, x29, FRAME
	str x17, FIELD(STACK)
	str x30, FIELD(CALLER)
	add x0, x29, 16
	bl detour_begin
	ldr x16, FIELD(FUNCTION)
	tbnz w0, 0, 2f
	each_argument ldp
	.cfi_remember_state
	leave_frame
	br x16
	.cfi_restore_state

2:	ldr x0, FIELD(STACK_WORDS)
	ldr x1, FIELD(STACK)
	sub x2, x29, x0, lsl 3
	and sp, x2, -16
3:	cbz x0, 4f
	sub x0, x0, 1
	ldr x2, [x1, x0, lsl 3]
	str x2, [sp, x0, lsl 3]
	b 3b
4:	each_argument ldp
	blr x16
detour_return:
	str x0, FIELD(RESULT)
	mov sp, x29
	add x0, x29, 16
	bl detour_end
	ldr x0, FIELD(RESULT)
	leave_frame
	ret
	.cfi_endproc
	.size detours, .-detours

	.section .note.GNU-stack, "", %progbits
