#include "plugin/arch.h"

namespace
{

// While the zero word holds 4, the hooks of modules that are not attached yet bump the upper halves
// of their counters, which the runtime discards. That keeps the loader's calls into the program's
// malloc out of the profile.
const char code[] = R"(
# rbx: the runtime's attach function. rbp: whether the program is starting up, which shows in how
# near the stack pointer is to argv. r12: what to say on failure. r13: &errno. r14: its value.
	.type __arctally_construct, @function
__arctally_construct:
	.cfi_startproc
	endbr64
	cmpq $0, {runtime_data}(%rip)	# another part's constructor may have attached the module
	jne .Larctally_return
	.irp reg, rbx, rbp, r12, r13, r14
	pushq %\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %\reg, 0
	.endr
	xorl %ebp, %ebp
	subq %rsp, %rsi
	cmpq $768, %rsi
	setb %bpl
	leaq .Larctally_return(%rip), %rax
	movq %rax, {indirect}(%rip)
	leaq .Larctally_spare(%rip), %rax
	movq .Larctally_errno@GOTPCREL(%rip), %rcx
	jrcxz 1f
	call *%rcx
1:	movq %rax, %r13
	movl (%r13), %r14d
	cmpq $0, .Larctally_glibc@GOTPCREL(%rip)
	jne 1f
	movq ${foreign_zero_word}, {counter_slot}(%rip)
	movq ${foreign_zero_word}, {table_slot}(%rip)
	leaq .Larctally_foreign(%rip), %r12
	jmp 5f
1:	movq $4, %fs:{zero_word}
	xorl %ebx, %ebx
	leaq .Larctally_set_id(%rip), %r12
	movq .Larctally_getauxval@GOTPCREL(%rip), %rcx
	jrcxz 2f
	movl $23, %edi		# AT_SECURE
	call *%rcx
	testq %rax, %rax
	jnz 4f
2:	movq .Larctally_attach@GOTPCREL(%rip), %rbx
	testq %rbx, %rbx
	jnz 4f
	leaq .Larctally_static(%rip), %r12
	movq .Larctally_dlsym@GOTPCREL(%rip), %rcx
	jrcxz 4f
	xorl %edi, %edi		# RTLD_DEFAULT
	leaq .Larctally_loader_name(%rip), %rsi
	call *%rcx
	testq %rax, %rax
	jz 4f
	leaq .Larctally_auditing(%rip), %r12
	cmpq $0, .Larctally_auditor@GOTPCREL(%rip)
	jne 4f
	leaq .Larctally_missing(%rip), %r12
	xorl %edi, %edi		# LM_ID_BASE, so that all namespaces share one runtime
	leaq .Larctally_path(%rip), %rsi
	movl $0x102, %edx	# RTLD_NOW | RTLD_GLOBAL
	call *%rax
	movq .Larctally_dlsym@GOTPCREL(%rip), %rcx
	movq %rax, %rdi
	leaq .Larctally_attach_name(%rip), %rsi
	testq %rax, %rax
	jnz 3f
	leaq .Larctally_loader_name(%rip), %rsi	# a look-up that succeeds clears dlerror
	call *%rcx
	jmp 4f
3:	call *%rcx
	movq %rax, %rbx
4:	movq $0, %fs:{zero_word}
	testq %rbx, %rbx
	jz 5f
	leaq __arctally_descriptor(%rip), %rdi
	movl %ebp, %esi
	call *%rbx
	jmp 8f
5:	testl %ebp, %ebp
	jnz 6f
	movl $16, %eax		# ioctl(2, TCGETS): a terminal holds nobody's data
	movl $2, %edi
	movl $0x5401, %esi
	leaq .Larctally_spare+8(%rip), %rdx
	syscall
	testq %rax, %rax
	jnz 8f
6:	xorl %edx, %edx
	cmpb $0, (%r12)
	je 8f
7:	incq %rdx
	cmpb $0, (%r12,%rdx)
	jne 7b
	movl $1, %eax		# write
	movl $2, %edi
	movq %r12, %rsi
	syscall
8:	movl %r14d, (%r13)
	.irp reg, r14, r13, r12, rbp, rbx
	popq %\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\reg
	.endr
	ret
	.cfi_endproc
	.size __arctally_construct, .-__arctally_construct

	.type __arctally_destruct, @function
__arctally_destruct:
	.cfi_startproc
	endbr64
	movq {detach}(%rip), %rax
	testq %rax, %rax
	jz 1f
	leaq __arctally_descriptor(%rip), %rdi
	jmp *%rax
1:
.Larctally_return:
	endbr64
	ret
	.cfi_endproc
	.size __arctally_destruct, .-__arctally_destruct
)";

const char dormant_start[] = R"(
# In: rdx, the environment.
	.type __arctally_doze, @function
__arctally_doze:
	.cfi_startproc
	endbr64
	cmpq $0, .Larctally_glibc@GOTPCREL(%rip)
	je __arctally_construct
	leaq .Larctally_door(%rip), %rax
	movq .Larctally_debug@GOTPCREL(%rip), %rcx
	jrcxz 1f
	movq 32(%rcx), %rcx	# r_ldbase
	movq %rcx, {door_board}(%rax)
1:	movq %rax, {door_self}(%rax)
	cmpq $0, {runtime_data}(%rip)
	jne 4f
	movq %fs:0, %rax
	movq %rax, .Larctally_first_thread(%rip)
	leaq __arctally_nod(%rip), %rax
	movq %rax, {enter}(%rip)
	cmpq $0, .Larctally_attach@GOTPCREL(%rip)
	jne __arctally_construct
	leaq .Larctally_return(%rip), %rax
	movq %rax, {indirect}(%rip)
	testq %rdx, %rdx
	jz 5f
1:	movq (%rdx), %rcx
	jrcxz 5f
	addq $8, %rdx
	leaq .Larctally_wake_variable(%rip), %r8
2:	movzbl (%r8), %eax
	testl %eax, %eax
	jz 3f
	cmpb %al, (%rcx)
	jne 1b
	incq %r8
	incq %rcx
	jmp 2b
3:	cmpb $0, (%rcx)
	jne __arctally_construct
5:	cmpq $0, .Larctally_getauxval@GOTPCREL(%rip)
	je 4f
	movq .Larctally_errno@GOTPCREL(%rip), %rcx
	jrcxz 4f
	subq $24, %rsp
	.cfi_adjust_cfa_offset 24
	call *%rcx
	movq %rax, (%rsp)
	movl (%rax), %eax
	movl %eax, 8(%rsp)
	movl ${key_of_attach}, %edi
	call *.Larctally_getauxval@GOTPCREL(%rip)
	movq (%rsp), %rcx
	movl 8(%rsp), %edx
	movl %edx, (%rcx)
	addq $24, %rsp
	.cfi_adjust_cfa_offset -24
	testq %rax, %rax
	jz 4f
	leaq __arctally_descriptor(%rip), %rdi
	xorl %esi, %esi
	jmp *%rax
4:	ret
	.cfi_endproc
	.size __arctally_doze, .-__arctally_doze

# Out: r11, a delta of zero.
	.type __arctally_nod, @function
__arctally_nod:
	.cfi_startproc
	endbr64
	cmpq ${zero_word}, {counter_slot}(%rip)
	jne 2f
	movq %fs:0, %r11
	cmpq %r11, .Larctally_first_thread(%rip)
	jne 1f
	incq .Larctally_entries(%rip)
	cmpq ${entries_before_sleep}, .Larctally_entries(%rip)
	jb 2f
1:	pushq %rax
	.cfi_adjust_cfa_offset 8
	movl ${zero_word}, %eax
	movl ${asleep}, %r11d
	lock cmpxchgq %r11, {counter_slot}(%rip)	# unless the runtime has just attached
	popq %rax
	.cfi_adjust_cfa_offset -8
2:	xorl %r11d, %r11d
	ret
	.cfi_endproc
	.size __arctally_nod, .-__arctally_nod
)";

} // namespace

std::string arch::bootstrap_code()
{
    // musl keeps a thread's state in the words that are spare in glibc. So without glibc, the slots
    // name another word, which musl never sets.
    return expand(
        code, {{"zero_word", std::to_string(zero_word_offset())}, {"foreign_zero_word", "0x20"}});
}

std::string arch::dormant_code()
{
    return expand(dormant_start, {{"zero_word", std::to_string(zero_word_offset())},
                                  {"asleep", std::to_string(ARCTALLY_ASLEEP_X86_64)}});
}

std::string arch::moncontrol_code()
{
    return expand(R"(	endbr64
	pushq %rdi
	.cfi_adjust_cfa_offset 8
	movq {runtime_data}(%rip), %rcx
	jrcxz 1f
	movq {moncontrol}(%rcx), %rcx
	jrcxz 1f
	call *%rcx
1:	popq %rdi
	.cfi_adjust_cfa_offset -8
	jmp moncontrol@PLT
)");
}
