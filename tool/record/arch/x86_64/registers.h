/* A traced thread's registers. */
#ifndef ARCTALLY_TOOL_RECORD_ARCH_X86_64_REGISTERS_H
#define ARCTALLY_TOOL_RECORD_ARCH_X86_64_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/user.h>

#define CODE_ADDRESS_MASK UINT64_MAX

enum { SYSCALL_INSTRUCTION_SIZE = 2, LONGEST_DIRECT_CALL = 6 };
enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7, DWARF_REGISTERS = 17 };

/* The registers that a perf event is asked for, and their DWARF numbers in the order that it gives
   them. */
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#define SAMPLED_DWARF_NUMBER(index)                                                                \
    ((index) < 8 ? "\0\3\2\1\4\5\6\7"[index] : (index) == 8 ? 16 : (index)-1)
enum { SAMPLED_REGISTER_COUNT = 17, SAMPLED_PROGRAM_COUNTER = 8 };

enum { CALL_BYTES = 8, STUB_BYTES = 16 };

/* The word that a PLT stub at `address` jumps through, or 0. */
static inline uint64_t slot_of_stub(const unsigned char code[STUB_BYTES], uint64_t address)
{
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    int32_t distance = 0;

    at += code[at] == 0xf2; /* bnd */
    memcpy(&distance, code + at + 2, sizeof distance);
    return memcmp(code + at, "\xff\x25", 2) == 0 ? address + at + 6 + (uint64_t)(int64_t)distance
                                                 : 0;
}

/* Whether `code`, which lies just before `address`, ends in a call. `target` gets its callee, or 0
   if it is indirect. */
static inline bool ends_in_call(const unsigned char code[CALL_BYTES], uint64_t address,
                                uint64_t *target)
{
    const unsigned char *end = code + CALL_BYTES;
    int32_t distance = 0;

    memcpy(&distance, end - sizeof distance, sizeof distance);
    *target = end[-5] == 0xe8 ? address + (uint64_t)(int64_t)distance : 0;
    for (int size = 2; size < CALL_BYTES; size++)
        if (size != 5 && end[-size] == 0xff && (end[1 - size] & 0x38) == 0x10)
            return true;
    return *target != 0;
}

static inline unsigned long long *program_counter(struct user_regs_struct *registers)
{
    return &registers->rip;
}

static inline bool is_in_system_call(const struct user_regs_struct *registers)
{
    return (int64_t)registers->orig_rax >= 0;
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
