// The hooks' slow paths, as far as they lie in the module.
#include "plugin/arch.h"

namespace
{

// Each object has this, and since it holds no relocation, the linker can merge the copies as it
// does constants. The size leaves room for an assembler that hardens code.
// In: r11, the descriptor.
const char unattached[] = R"(
	.pushsection .arctally.text,"axM",@progbits,512
	.balign 16
# Out: r11, the thread's delta. Preserves every other register.
.Larctally_arrive:
	cmpq ${zero_word}, {at_counter_slot}(%r11)
	jne 2f
	cmpq $0, {at_indirect}(%r11)	# the constructor sets this
	jne 1f
	call .Larctally_early
1:	cmpq $0, %fs:{zero_word}
	je 2f
	movq %fs:{zero_word}, %r11
	ret
2:	cmpq $0, {at_enter}(%r11)
	je 3f
	jmp *{at_enter}(%r11)
3:	xorl %r11d, %r11d
	ret

# Gives the thread a thread pointer if it has none. If the module is not relocated yet, sets the zero
# word so that the base words lead to memory all the same, and returns with ZF clear.
.Larctally_early:
	.irp reg, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10
	pushq %\reg
	.endr
	movq %r11, %rbx
	btsl $0, {at_has_thread_pointer}(%rbx)
	jc 1f
	pushq $1
	movl $158, %eax		# arch_prctl
	movl $0x1003, %edi	# ARCH_GET_FS
	movq %rsp, %rsi
	syscall
	popq %rcx
	jrcxz 5f
	jmp 1f
5:	movl $158, %eax
	decl %edi		# ARCH_SET_FS
	leaq {at_zero_words}-{zero_word}(%rbx), %rsi
	syscall
1:	movq %rbx, %rax
	subq {at_self}(%rbx), %rax
	jnz 4f
	xchgq %rax, {at_early_word}(%rbx)	# it is relocated by now
	testq %rax, %rax
	jz 3f
	xorl %eax, %eax
	jmp 2f
4:	cmpq %rax, %rbx
	jne 2f
	movq {at_scratch_counters}(%rbx), %rax	# the base words are all zero
	testq %rax, %rax
	jnz 2f
	movb $9, %al		# mmap
	xorl %edi, %edi
	movl $16 << 20, %esi
	leal 3(%rdi), %edx	# PROT_READ | PROT_WRITE
	movl $0x4022, %r10d	# MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
	orq $-1, %r8
	xorl %r9d, %r9d
	syscall
	subq $-{base_bias}, %rax
	movq %rax, {at_scratch_counters}(%rbx)
2:	movq %rax, %fs:{zero_word}
	movq %rax, {at_early_word}(%rbx)
	testq %rax, %rax
3:	movq %rbx, %r11
	.irp reg, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax
	popq %\reg
	.endr
	ret
	.org 512, 0xcc
	.popsection
)";

// It is not hidden, since a copy that objcopy has made local would be discarded with its group.
const char local_delta[] = R"(
	.pushsection .tbss.arctally,"awTG",@nobits,__arctally_delta,comdat
	.balign 8
	.weak __arctally_delta
	.type __arctally_delta, @object
	.size __arctally_delta, 8
__arctally_delta:
	.zero 8
	.popsection
)";

// In: rax, the target; the return address is the site. Preserves all but r11. The salt is that of
// arctally_salt_of_site.
const char miss[] = R"(	movq %rcx, -8(%rsp)
	movq {table_slot}(%rip), %r11
	movq %fs:(%r11), %r11
	testq %r11, %r11
	jz 7f
	imull ${salt_factor}, (%rsp), %ecx
	leaq (%rcx,%rax,{hash_scale}), %rcx
	andq {table_mask}(%r11), %rcx
	addq %rcx, %r11
	movq (%rsp), %rcx
	cmpq %rax, {bucket_target}(%r11)
	jne 7f
	cmpq %rcx, {bucket_site}(%r11)
	jne 7f
	cmpq ${calls_before_caching}, {bucket_count}(%r11)
	je 7f
	incq {bucket_count}(%r11)
6:	movq -8(%rsp), %rcx
	ret
7:	cmpq $0, {indirect}(%rip)
	je 1f
	movq -8(%rsp), %rcx
	movq %rax, %r11
	jmp *{indirect}(%rip)
1:	cmpq $0, %fs:{zero_word}
	jne 6b
	leaq .Larctally_early_arcs(%rip), %r11
	movq %r11, {early_arcs}(%rip)
2:	movq (%rsp), %rcx
	cmpq $0, {early_site}(%r11)
	jne 3f
	movq %rcx, {early_site}(%r11)
	movq %rax, {early_target}(%r11)
3:	cmpq %rcx, {early_site}(%r11)
	jne 4f
	cmpq %rax, {early_target}(%r11)
	je 5f
4:	addq ${early_size}, %r11
	leaq .Larctally_early_arcs+{early_bytes}(%rip), %rcx
	cmpq %rcx, %r11
	jb 2b
	leaq {early_arcs_lost}-{early_count}(%rip), %r11
5:	lock incq {early_count}(%r11)
	jmp 6b
)";

} // namespace

std::string arch::entry_stubs(bool has_local_delta)
{
    std::string text =
        expand(unattached, {{"zero_word", std::to_string(zero_word_offset())}}) +
        weak_function("arrive",
                      "\tleaq __arctally_descriptor(%rip), %r11\n\tjmp .Larctally_arrive\n");

    if (!has_local_delta)
        return text;
    return text + local_delta +
           weak_function("arrive_locally",
                         expand(R"(	movq $__arctally_delta@tpoff, {local_slot}(%rip)
	call __arctally_arrive
	movq %r11, %fs:__arctally_delta@tpoff
	ret
)"));
}

std::string arch::indirect_stub()
{
    return weak_function("miss", expand(miss, {{"zero_word", std::to_string(zero_word_offset())}}));
}

std::string arch::system_call_stub()
{
    return expand(R"(	cmpq $0, {system_call}(%rip)
	je 1f
	jmp *{system_call}(%rip)
1:	ret
)");
}
