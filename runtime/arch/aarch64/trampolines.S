/* plugin/arch/aarch64/bootstrap.cc and stubs.c have the callers' side of the trampolines. */
#include "properties.inc"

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

/* The caller keeps its own return address in x15, so a stack walk needs that. */
	.macro save_general_registers
	general_registers stp, str
	.cfi_offset x15, 136-160
	.endm

	.macro restore_general_registers
	general_registers ldp, ldr
	.cfi_restore x15
	.endm

	.macro vector_registers single
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\single q\n, [sp, 16 + 16 * \n]
	.endr
	.endm

	.macro scalable_registers single
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\single p\n, [sp, \n, mul vl]
	.endr
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\single z\n, [sp, 2 + \n, mul vl]
	.endr
	.endm

	.text
	.arch_extension sve
/* A system call drops the upper part of every SVE register, and leaves streaming mode. This calls
   x3 with x0 to x2, and saves that state in streaming mode, or if x4 is not 0. */
function call_saving_scalable, 32
	.cfi_def_cfa_register x29
	adrp x5, has_sme
	ldrb w5, [x5, :lo12:has_sme]
	cbz x5, 1f
	mrs x5, s3_3_c4_c2_2	/* svcr */
	and x5, x5, 1
1:	orr x4, x4, x5
	cbnz x4, 2f
	blr x3
	b 5f
2:	mrs x6, fpsr
	stp x5, x6, [x29, 16]
	addvl sp, sp, -32
	addvl sp, sp, -2
	scalable_registers str
	cbz x5, 3f
	.inst 0xd503427f	/* smstop sm */
3:	blr x3
	ldp x5, x6, [x29, 16]
	cbz x5, 4f
	.inst 0xd503437f	/* smstart sm */
4:	scalable_registers ldr
	msr fpsr, x6
	mov sp, x29
5:	.cfi_def_cfa_register sp
end_function call_saving_scalable, 32

function call_on_stack, 16
	.cfi_def_cfa_register x29
	mov sp, x2
	mov x2, x0
	mov x0, x1
	blr x2
	mov sp, x29
	.cfi_def_cfa_register sp
end_function call_on_stack, 16

	.macro through_x16 name, callee
function \name, 160
	save_general_registers
	mov x0, x16
	adrp x3, \callee
	add x3, x3, :lo12:\callee
	adrp x4, has_sve
	ldrb w4, [x4, :lo12:has_sve]
	bl call_saving_scalable
	mov x16, x0
	restore_general_registers
end_function \name, 160
	.endm

through_x16 enter_trampoline, thread_enter_module
through_x16 block_trampoline, thread_block

	.macro counting_call name, site
function \name, 160
	save_general_registers
	mov x0, \site
	mov x1, x14
	adrp x3, count_indirect_call
	add x3, x3, :lo12:count_indirect_call
	mov x4, 0
	bl call_saving_scalable
	restore_general_registers
end_function \name, 160
	.endm

counting_call pad_trampoline, x13
counting_call indirect_trampoline, x30

/* The number goes just below the saved arguments, in the place of the saved return address. */
function system_call_trampoline, 176
	general_registers stp, str
	mrs x9, nzcv
	stp x9, x30, [sp, 160]
	.cfi_offset x30, -8
	str x8, [sp, 8]
	add x0, sp, 8
	bl notice_own_instruction
	ldp x9, x30, [sp, 160]
	str x30, [sp, 8]
	msr nzcv, x9
	general_registers ldp, ldr
end_function system_call_trampoline, 176

function call_saving_vectors, 528
	vector_registers str
	mov x16, x0
	mov x0, x1
	mov x1, x2
	blr x16
	vector_registers ldr
end_function call_saving_vectors, 528

	.section .note.GNU-stack, "", %progbits
