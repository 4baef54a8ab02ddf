// What an armed pad calls. lib/layout/abi.h has its dealings with the keeper.
#include "plugin/arch.h"

namespace
{

// A pad is where a call could be, so the flags and the red zone are free. The vDSO and the runtime
// leave the vector registers alone. rbx: the door. rbp: the saved registers, by their numbers.
// r12: the thread pointer.
const char door_assembly[] = R"(
	.type __arctally_door, @function
__arctally_door:
	.cfi_startproc
	cmpb ${ajar}, .Larctally_door+{door_state}(%rip)
	jb 7f
	.irp reg, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rsp, rbx, rdx, rcx, rax
	pushq %\reg
	.cfi_adjust_cfa_offset 8
	.ifnc \reg, rsp
	.cfi_rel_offset %\reg, 0
	.endif
	.endr
	movq %rsp, %rbp
	.cfi_def_cfa_register %rbp
	andq $-16, %rsp
	leaq .Larctally_door(%rip), %rbx
	movq %fs:0, %r12
1:	xorl %edx, %edx
	cmpb $0, {door_admits_all}(%rbx)
	jne 5f
	xorl %eax, %eax
	lock cmpxchgq %r12, {door_knock}(%rbx)
	je 2f
	cmpq %rax, %r12
	je 2f
	cmpb ${ajar}, {door_state}(%rbx)
	je 6f
2:	cmpq %r12, {door_admitted}(%rbx)
	je 4f
	call __arctally_wait
	ja 3f
	cmpb ${ajar}, {door_state}(%rbx)
	jae 1b
	jmp 6f
3:	cmpb $0, {door_admits_all}(%rbx)	# the keeper sets this before it ends the lease
	jne 1b
	movb $1, {door_has_lapsed}(%rbx)
	movb $0, {door_state}(%rbx)
	jmp 6f
4:	movq %rdx, {door_admitted}(%rbx)
	movq %rdx, {door_knock}(%rbx)
	cmpq %rdx, {door_summons}(%rbx)
	setne %dl
	jne 5f
	xorl %edi, %edi
	movq {door_size}(%rbx), %rsi
	movb $5, %dl		# PROT_READ | PROT_EXEC
	movl $0x22, %r10d	# MAP_PRIVATE | MAP_ANONYMOUS
	orq $-1, %r8
	xorl %r9d, %r9d
	movl $9, %eax		# mmap
	syscall
	testq %rax, %rax
	js 8f
	movq {door_code_size}(%rbx), %r13
	leaq (%rax,%r13), %rdi
	subq %r13, %rsi
	movb $3, %dl		# PROT_READ | PROT_WRITE
	movb $0x32, %r10b	# and MAP_FIXED
	movl $9, %eax
	syscall
	testq %rax, %rax
	js 8f
	subq %r13, %rax
8:	movq %rax, {door_memory}(%rbx)
	jmp 1b
5:	movq {door_summons}(%rbx), %rax
	movq %rbx, %rdi
	movq %rbp, %rsi
	call *(%rax)
6:	movq %rbp, %rsp
	.cfi_def_cfa_register %rsp
	.irp reg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	popq %\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\reg
	.endr
7:	ret
	.cfi_endproc
	.size __arctally_door, .-__arctally_door

# Pauses, and returns "above" in the flags if the lease is over. The vDSO reads this clock with no
# system call, and with no instruction that a sandbox could trap.
	.type __arctally_wait, @function
__arctally_wait:
	.cfi_startproc
	pause
	subq $24, %rsp
	.cfi_adjust_cfa_offset 24
	movl $5, %edi		# CLOCK_REALTIME_COARSE
	movq %rsp, %rsi
	call *{door_clock}(%rbx)
	movq (%rsp), %rax
	movq 8(%rsp), %rcx
	addq $24, %rsp
	.cfi_adjust_cfa_offset -24
	shrq ${lease_shift}, %rcx
	leaq (%rcx,%rax,8), %rax
	movl {door_lease_end}(%rbx), %ecx
	subl %eax, %ecx
	cmpl ${lease} + 1, %ecx
	ret
	.cfi_endproc
	.size __arctally_wait, .-__arctally_wait

	.type __arctally_retire, @function
__arctally_retire:
	.cfi_startproc
	endbr64
	pushq %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbx, 0
	xorl %eax, %eax
	xchgq %rax, .Larctally_door+{door_self}(%rip)
	movq .Larctally_door+{door_board}(%rip), %rbx	# and then the door
	testq %rbx, %rbx
	jz 2f
1:	cmpl $0, {door_lease_end}(%rbx)
	je 2f
	call __arctally_wait
	jbe 1b
2:	movq %rbx, %rax
	leaq .Larctally_door(%rip), %rbx
	cmpq %rax, %rbx
	jne 1b
	popq %rbx
	.cfi_adjust_cfa_offset -8
	.cfi_restore %rbx
	jmp __arctally_destruct
	.cfi_endproc
	.size __arctally_retire, .-__arctally_retire
)";

} // namespace

std::string arch::door_code()
{
    return expand(door_assembly);
}
