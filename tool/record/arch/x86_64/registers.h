/* A traced thread's registers. */
#ifndef ARCTALLY_TOOL_RECORD_ARCH_X86_64_REGISTERS_H
#define ARCTALLY_TOOL_RECORD_ARCH_X86_64_REGISTERS_H

#include <linux/audit.h>
#include <stdint.h>
#include <sys/user.h>

#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64
#define CODE_ADDRESS_MASK UINT64_MAX

enum { SYSCALL_INSTRUCTION_SIZE = 2, LONGEST_DIRECT_CALL = 6 };
enum { DWARF_STACK_POINTER = 7, DWARF_REGISTERS = 17 };

static inline unsigned long long *program_counter(struct user_regs_struct *registers)
{
    return &registers->rip;
}

static inline unsigned long long *syscall_result(struct user_regs_struct *registers)
{
    return &registers->rax;
}

static inline unsigned long long *syscall_argument(struct user_regs_struct *registers, int index)
{
    unsigned long long *arguments[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                       &registers->r10, &registers->r8,  &registers->r9};
    return arguments[index];
}

/* What the result's register held when the call was made. */
static inline uint64_t overwritten_by_result(uint64_t number, const uint64_t *arguments)
{
    (void)arguments;
    return number;
}

static inline uint64_t dwarf_register(const struct user_regs_struct *r, int number)
{
    const uint64_t values[DWARF_REGISTERS] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                              r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                              r->r12, r->r13, r->r14, r->r15, r->rip};
    return values[number];
}

#endif
