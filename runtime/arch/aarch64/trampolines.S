/* plugin/arch/aarch64/bootstrap.cc has the callers' side of the first two. */

	.macro function name, frame
	.globl \name
	.hidden \name
	.type \name, %function
	.p2align 4
\name:
	.cfi_startproc
	hint 34			/* bti c */
	sub sp, sp, \frame
	.cfi_def_cfa_offset \frame
	stp x29, x30, [sp]
	.cfi_offset x29, -\frame
	.cfi_offset x30, 8-\frame
	mov x29, sp
	.endm

	.macro end_function name, frame
	ldp x29, x30, [sp]
	add sp, sp, \frame
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	.cfi_endproc
	.size \name, .-\name
	.endm

	.macro general_registers pair, single
	\pair x0, x1, [sp, 16]
	\pair x2, x3, [sp, 32]
	\pair x4, x5, [sp, 48]
	\pair x6, x7, [sp, 64]
	\pair x8, x9, [sp, 80]
	\pair x10, x11, [sp, 96]
	\pair x12, x13, [sp, 112]
	\pair x14, x15, [sp, 128]
	\single x18, [sp, 144]
	.endm

	.macro vector_registers single
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\single q\n, [sp, 16 + 16 * \n]
	.endr
	.endm

	.text
function enter_trampoline, 160
	general_registers stp, str
	mov x0, x16
	bl thread_enter
	mov x16, x0
	general_registers ldp, ldr
end_function enter_trampoline, 160

function indirect_trampoline, 160
	general_registers stp, str
	mov x0, x30
	mov x1, x14
	mov w2, w13
	bl count_indirect_call
	general_registers ldp, ldr
end_function indirect_trampoline, 160

function call_saving_vectors, 528
	vector_registers str
	mov x16, x0
	mov x0, x1
	mov x1, x2
	blr x16
	vector_registers ldr
end_function call_saving_vectors, 528

	.section .note.GNU-stack, "", %progbits
