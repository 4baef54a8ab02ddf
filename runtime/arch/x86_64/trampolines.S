/* plugin/arch/x86_64/bootstrap.cc and stubs.c have the callers' side of the trampolines. */
#include <cet.h>

	.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	_CET_ENDBR
	pushq %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	movq %rsp, %rbp
	.cfi_def_cfa_register %rbp
	.endm

	.macro end_function name
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size \name, .-\name
	.endm

	.macro save_registers
	.irp reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10
	pushq %\reg
	.endr
	andq $-16, %rsp
	.endm

	.macro restore_registers
	leaq -64(%rbp), %rsp
	.irp reg, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	popq %\reg
	.endr
	.endm

	.text
	.macro through_r11 name, callee
function \name
	save_registers
	movq %r11, %rdi
	call \callee
	movq %rax, %r11
	restore_registers
end_function \name
	.endm

through_r11 enter_trampoline, thread_enter_module
through_r11 block_trampoline, thread_block

/* A hook's call returns to its site. A stub has the site's address four bytes after its call. */
	.macro counting_call name, is_from_stub
function \name
	save_registers
	movq 8(%rbp), %rdi
	.if \is_from_stub
	movq 4(%rdi), %rdi
	.endif
	movq %r11, %rsi
	call count_indirect_call
	restore_registers
end_function \name
	.endm

counting_call pad_trampoline, 1
counting_call indirect_trampoline, 0

/* The number and the arguments are saved in their order. */
function system_call_trampoline
	.irp reg, r11, rcx, r9, r8, r10, rdx, rsi, rdi, rax
	pushq %\reg
	.endr
	movq %rsp, %rdi
	andq $-16, %rsp
	call notice_own_instruction
	leaq -72(%rbp), %rsp
	.irp reg, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11
	popq %\reg
	.endr
end_function system_call_trampoline

/* The parts of the XSAVE state that can hold arguments: SSE, AVX and the top of zmm0 to zmm15. */
#define ARGUMENT_STATE 0x46

function call_saving_vectors
	movq %rdi, %r11
	movq %rsi, %rdi
	movq %rdx, %rsi
	movl xsave_size(%rip), %eax
	testl %eax, %eax
	jz 1f
	subq %rax, %rsp
	andq $-64, %rsp
	xorl %edx, %edx
	.irp offset, 512, 520, 528, 536, 544, 552, 560, 568
	movq %rdx, \offset(%rsp)
	.endr
	movl $ARGUMENT_STATE, %eax
	xsave (%rsp)
	call *%r11
	movq %rax, %r11
	xorl %edx, %edx
	movl $ARGUMENT_STATE, %eax
	xrstor (%rsp)
	movq %r11, %rax
	jmp 2f
1:	subq $512, %rsp
	fxsave (%rsp)
	call *%r11
	fxrstor (%rsp)
2:
end_function call_saving_vectors

function call_on_stack
	movq %rdx, %rsp
	xchgq %rdi, %rsi
	call *%rsi
end_function call_on_stack

/* Debuggers and unwinders know a signal's return path by these very bytes. */
	nop
	.globl signal_restorer
	.hidden signal_restorer
signal_restorer:
	movq $15, %rax		/* rt_sigreturn */
	syscall

	.section .note.GNU-stack, "", @progbits
