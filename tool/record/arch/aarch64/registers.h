/* A traced thread's registers. */
#ifndef ARCTALLY_TOOL_RECORD_ARCH_AARCH64_REGISTERS_H
#define ARCTALLY_TOOL_RECORD_ARCH_AARCH64_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/user.h>

/* A return address may be signed in the bits above. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

enum { SYSCALL_INSTRUCTION_SIZE = 4, LONGEST_DIRECT_CALL = 4 };
enum { DWARF_FRAME_POINTER = 29, DWARF_STACK_POINTER = 31, DWARF_REGISTERS = 32 };

/* The registers that a perf event is asked for, and their DWARF numbers in the order that it gives
   them. */
#define SAMPLED_REGISTERS ((UINT64_C(1) << 33) - 1)
#define SAMPLED_DWARF_NUMBER(index) (index)
enum { SAMPLED_REGISTER_COUNT = 33, SAMPLED_PROGRAM_COUNTER = 32 };

enum { CALL_BYTES = 4, STUB_BYTES = 8 };

/* The word that a PLT stub at `address` jumps through, or 0. It starts: adrp x16; ldr x17, [x16,
 * offset] */
static inline uint64_t slot_of_stub(const unsigned char code[STUB_BYTES], uint64_t address)
{
    uint32_t words[2];

    memcpy(words, code, sizeof words);
    int64_t pages = (int64_t)((int32_t)(words[0] << 8) >> 13) * 4 + (words[0] >> 29 & 3);
    if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
        return 0;
    return (address & ~UINT64_C(0xfff)) + (uint64_t)pages * 4096 +
           (uint64_t)(words[1] >> 10 & 0xfff) * 8;
}

/* Whether `code`, which lies just before `address`, is a call. `target` gets its callee, or 0 if it
   is indirect. */
static inline bool ends_in_call(const unsigned char code[CALL_BYTES], uint64_t address,
                                uint64_t *target)
{
    uint32_t word = 0;

    memcpy(&word, code, sizeof word);
    *target = word >> 26 == 0x25
                  ? address - CALL_BYTES + (uint64_t)(int64_t)((int32_t)(word << 6) >> 4)
                  : 0;
    return *target || (word & 0xfefff000) == 0xd63f0000; /* blr, signed or not */
}

static inline unsigned long long *program_counter(struct user_regs_struct *registers)
{
    return &registers->pc;
}

/* The kernel has decided on a restart by the time of a stop, so it is too late to tell. */
static inline bool is_in_system_call(const struct user_regs_struct *registers)
{
    (void)registers;
    return false;
}

static inline unsigned long long *syscall_result(struct user_regs_struct *registers)
{
    return &registers->regs[0];
}

static inline unsigned long long *syscall_argument(struct user_regs_struct *registers, int index)
{
    return &registers->regs[index];
}

/* What the result's register held when the call was made. */
static inline uint64_t overwritten_by_result(uint64_t number, const uint64_t *arguments)
{
    (void)number;
    return arguments[0];
}

static inline uint64_t dwarf_register(const struct user_regs_struct *r, int number)
{
    return number == DWARF_STACK_POINTER ? r->sp : r->regs[number];
}

#endif
