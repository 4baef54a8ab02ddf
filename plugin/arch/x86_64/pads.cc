#include "plugin/arch.h"
#include "plugin/select/asm_names.h"

namespace
{

// It works on a stack of its own, since the thread's may be a fiber's. rbx: the summons. rbp: that
// stack, with the vector registers at its foot. r12: &errno. r13: its value.
const char door_text[] = R"(
	.weakref .Larctally_serve, __arctally_serve_v1
	.type __arctally_door, @function
__arctally_door:
	.cfi_startproc
	.cfi_undefined rip
	movq %rsp, %rbx
	movl $9, %eax		# mmap
	xorl %edi, %edi
	movl ${stack_size}, %esi
	movl $3, %edx		# PROT_READ | PROT_WRITE
	movl $0x22, %r10d	# MAP_PRIVATE | MAP_ANONYMOUS
	xorl %r9d, %r9d
	syscall
	orl $-1, {result}(%rip)	# ARCTALLY_UNAVAILABLE
	movq %rax, %rbp
	testq %rax, %rax
	js 5f
	leaq (%rbp,%rsi), %rsp
	movl ${vector_state}, %eax
	cltd
	xsave64 (%rbp)
	call *.Larctally_errno@GOTPCREL(%rip)
	movq %rax, %r12
	movl (%rax), %r13d
	movq .Larctally_serve@GOTPCREL(%rip), %rax
	testq %rax, %rax
	jnz 3f
	movq .Larctally_dlsym@GOTPCREL(%rip), %r14
	testq %r14, %r14
	jz 4f
	xorl %edi, %edi		# RTLD_DEFAULT
	leaq .Larctally_loader_name(%rip), %rsi
	call *%r14
	testq %rax, %rax
	jz 2f
	xorl %edi, %edi		# LM_ID_BASE
	leaq .Larctally_path(%rip), %rsi
	movl $0x102, %edx	# RTLD_NOW | RTLD_GLOBAL
	call *%rax
	movq %rax, %rdi
	leaq .Larctally_serve_name(%rip), %rsi
	call *%r14
	testq %rax, %rax
	jnz 3f
2:	xorl %edi, %edi		# a look-up that succeeds clears dlerror
	leaq .Larctally_loader_name(%rip), %rsi
	call *%r14
	jmp 4f
3:	movl {request}(%rbx), %edi
	movq {text}(%rbx), %rsi
	movq %rbx, %rdx
	call *%rax
	movl %eax, {result}(%rip)
4:	xchgl %r13d, (%r12)
	movl %r13d, {error}(%rip)
	movl ${vector_state}, %eax
	cltd
	xrstor64 (%rbp)
	movq %rbx, %rsp
	movl $11, %eax		# munmap
	movq %rbp, %rdi
	movl ${stack_size}, %esi
	syscall
5:	movl {serial}(%rbx), %eax
	movl %eax, {answered}(%rip)
	movl $127, %eax		# rt_sigpending, as late as can be
	leaq {text}(%rbx), %rdi
	movl $8, %esi
	syscall
	movq (%rdi), %rax
	testq %rax, {interrupting}(%rbx)
	jz 6f
	movq $-4, {registers}(%rbx)	# the call fails with EINTR, and is not made again
	addq $2, {rip}(%rbx)
6:	movl $14, %eax		# rt_sigprocmask: the thread came with every signal blocked
	movl $2, %edi
	leaq {signal_mask}(%rbx), %rsi
	xorl %edx, %edx
	movl $8, %r10d
	syscall
	addq ${registers}, %rsp
	.irp reg, rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	popq %\reg
	.endr
	iretq
	.cfi_endproc
	.size __arctally_door, .-__arctally_door
)";

} // namespace

namespace arch
{

// As data, since an assembler may choose another form for the instruction.
std::string pad()
{
    std::string text;
    for (int byte : {ARCTALLY_PAD_X86_64})
        text += (text.empty() ? "\t.byte " : ", ") + std::to_string(byte);
    return text + "\n";
}

// It is a no-op, so that a disassembler keeps in step.
std::string reference_to(const std::string &label)
{
    return "\t.byte 15, 31, 128\n\t.long " + label + "-.\n";
}

unsigned encoding_of(unsigned number)
{
    static const std::map<unsigned, unsigned> first_eight = {
        {AX_REG, 0}, {CX_REG, 1}, {DX_REG, 2}, {BX_REG, 3}, {BP_REG, 5}, {SI_REG, 6}, {DI_REG, 7}};
    return first_eight.count(number) ? first_eight.at(number) : number - R8_REG + 8;
}

bool needs_scratch(rtx_insn *call)
{
    return !hook_leaves_block(call);
}

// The assembler gives a jump two bytes if its target is near.
bool may_be_short(rtx_insn *call)
{
    tree callee = called_function(call);
    return SIBLING_CALL_P(call) &&
           (!callee || !DECL_EXTERNAL(callee) || may_be_defined_in_asm(callee));
}

std::string door_code()
{
    // All that a call may change: x87, SSE, AVX, AVX-512 and APX's registers.
    constexpr int vector_state = 0x800e7;
    auto answer = [](size_t offset) { return ".Larctally_answer+" + std::to_string(offset); };

    return expand(door_text,
                  {{"stack_size", std::to_string(1 << 20)},
                   {"vector_state", std::to_string(vector_state)},
                   {"signal_mask", std::to_string(offsetof(arctally_summons, signal_mask))},
                   {"text", std::to_string(offsetof(arctally_summons, text))},
                   {"request", std::to_string(offsetof(arctally_summons, request))},
                   {"serial", std::to_string(offsetof(arctally_summons, serial))},
                   {"interrupting", std::to_string(offsetof(arctally_summons, interrupting))},
                   {"rip", std::to_string(offsetof(arctally_summons, rip))},
                   {"registers", std::to_string(offsetof(arctally_summons, registers))},
                   {"result", answer(offsetof(arctally_answer, result))},
                   {"error", answer(offsetof(arctally_answer, error))},
                   {"answered", answer(offsetof(arctally_answer, serial))}});
}

} // namespace arch
