/* For static programs, which link with --wrap=__libc_start_main. libc runs ifunc resolvers, and may
   call a program's own memcpy, before it sets up the thread pointer that the hooks read. */
#include <cet.h>

	.text
	.globl __wrap___libc_start_main
	.type __wrap___libc_start_main, @function
__wrap___libc_start_main:
	.cfi_startproc
	_CET_ENDBR
	.irp reg, rdi, rsi, rcx
	pushq %\reg
	.cfi_adjust_cfa_offset 8
	.endr
	movl $158, %eax		/* arch_prctl */
	movl $0x1002, %edi	/* ARCH_SET_FS */
	leaq empty_thread_block(%rip), %rsi
	syscall
	.irp reg, rcx, rsi, rdi
	popq %\reg
	.cfi_adjust_cfa_offset -8
	.endr
	jmp __real___libc_start_main@PLT
	.cfi_endproc
	.size __wrap___libc_start_main, .-__wrap___libc_start_main

	.lcomm empty_thread_block, 128

	.section .note.GNU-stack, "", @progbits
