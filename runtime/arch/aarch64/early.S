/* For static programs, which link with --wrap=__libc_start_main. libc runs ifunc resolvers, and may
   call a program's own memcpy, before it sets up the thread pointer that the hooks read. */

	.text
	.globl __wrap___libc_start_main
	.type __wrap___libc_start_main, %function
__wrap___libc_start_main:
	.cfi_startproc
	hint 34			/* bti c */
	adrp x16, empty_thread_block
	add x16, x16, :lo12:empty_thread_block
	msr tpidr_el0, x16
	b __real___libc_start_main
	.cfi_endproc
	.size __wrap___libc_start_main, .-__wrap___libc_start_main

	.bss
	.p2align 4
empty_thread_block:
	.zero 128

	.section .note.GNU-stack, "", %progbits
