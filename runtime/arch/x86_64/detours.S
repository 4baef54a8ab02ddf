#include "runtime/arch/detours.h"

#include <cet.h>

/* A variadic function is told in rax how many vector registers hold arguments. */
	.macro each_argument move
	.set .Lat, 0
	.irp reg, rdi, rsi, rdx, rcx, r8, r9, rax
	\move \reg, .Lat-DETOUR_SIZE
	.set .Lat, .Lat + 8
	.endr
	.endm

	.macro save reg, offset
	movq %\reg, \offset(%rbp)
	.endm

	.macro load reg, offset
	movq \offset(%rbp), %\reg
	.endm

#define FIELD(name) DETOUR_##name-DETOUR_SIZE(%rbp)

	.text
	.globl detours, detour_return, __arctally_detours
	.hidden detours, detour_return, __arctally_detours
	.type detours, @function
	.balign DETOUR_SPACING
detours:
__arctally_detours:
	.cfi_startproc
	.set .Lnumber, 0
	.rept DETOUR_COUNT
	_CET_ENDBR
	movl $.Lnumber, %r11d
	jmp 1f
	.balign DETOUR_SPACING
	.set .Lnumber, .Lnumber + 1
	.endr
1:	pushq %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	movq %rsp, %rbp
	.cfi_def_cfa_register %rbp
	subq $DETOUR_SIZE, %rsp
	each_argument save
	movq %r11, FIELD(NUMBER)
	leaq 16(%rbp), %rax
	movq %rax, FIELD(STACK)
	movq 8(%rbp), %rax
	movq %rax, FIELD(CALLER)
	movq %rsp, %rdi
	call detour_begin
	movq FIELD(FUNCTION), %r11
	testb %al, %al
	jnz 2f
	each_argument load
	.cfi_remember_state
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	jmp *%r11
	.cfi_restore_state

2:	movq FIELD(STACK_WORDS), %rcx
	testb $1, %cl
	jz 3f
	pushq $0
3:	jrcxz 4f
	pushq 8(%rbp,%rcx,8)
	decq %rcx
	jmp 3b
4:	each_argument load
	call *%r11
detour_return:
	movq %rax, FIELD(RESULT)
	leaq -DETOUR_SIZE(%rbp), %rsp
	movq %rsp, %rdi
	call detour_end
	movq FIELD(RESULT), %rax
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
	.cfi_endproc
	.size detours, .-detours

	.section .note.GNU-stack, "", @progbits
