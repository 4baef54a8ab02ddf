#include "runtime/arch/arch.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#define SVC_0 0xd4000001U
#define MOV_X8_RT_SIGRETURN 0xd2801168U

/* For trampolines.S. */
bool has_sve, has_sme;
static size_t frame_size;

void arch_init(void)
{
    enum { SVE_BIT = 22, SME_BIT = 23, FRAME_WITHOUT_SVE = 4720 };

    has_sve = getauxval(AT_HWCAP) >> SVE_BIT & 1;
    has_sme = getauxval(AT_HWCAP2) >> SME_BIT & 1;
    frame_size = has_sve ? getauxval(AT_MINSIGSTKSZ) : 0;
    frame_size = frame_size > FRAME_WITHOUT_SVE ? frame_size : FRAME_WITHOUT_SVE;
}

/* ldr x17, function; ldr x18, frame; br x17 */
uint64_t decode_trampoline(const unsigned char code[TRAMPOLINE_SIZE])
{
    uint32_t words[TRAMPOLINE_SIZE / 4];
    uint64_t function = 0;

    memcpy(words, code, sizeof words);
    size_t first = words[0] == BTI_C;
    size_t literal = first + (words[first] >> 5 & 0x7ffff);
    if ((words[first] & 0xff00001f) == 0x58000011 && words[first + 2] == BR_X17 &&
        literal + 2 <= sizeof words / sizeof *words)
        memcpy(&function, &words[literal], sizeof function);
    return function;
}

/* The kernel supplies the return path. */
void complete_action(struct kernel_action *action)
{
    (void)action;
}

void registers_from_context(struct registers *registers, const ucontext_t *context)
{
    for (size_t i = 0; i < STACK_POINTER; i++)
        registers->values[i] = context->uc_mcontext.regs[i];
    registers->values[STACK_POINTER] = context->uc_mcontext.sp;
    registers->pc = context->uc_mcontext.pc;
}

static bool moves_filter_call(uint32_t instruction, uint32_t to_register)
{
    uint32_t number = instruction >> 5 & 0xffff;
    return (instruction & 0x7fe0001f) == (0x52800000 | to_register) && /* movz */
           (number == SYS_seccomp || number == SYS_prctl);
}

/* The call's number goes into x8 just before, or through x0 to a function that takes any. */
bool may_install_filter(const unsigned char *code, size_t size, uint64_t exempt)
{
    enum { NEAR = 24 };
    const uint32_t mov_x8_x0 = 0xaa0003e8;
    const uint32_t *words = (const void *)code;
    bool takes_any_number = false;
    bool passes_number = false;

    for (size_t at = 0; at < size / sizeof *words; at++) {
        passes_number |= moves_filter_call(words[at], 0);
        if (words[at] != SVC_0 || (uintptr_t)&words[at] - exempt < 4 * sizeof *words * NEAR)
            continue;
        for (size_t before = at > NEAR ? at - NEAR : 0; before < at; before++) {
            if (moves_filter_call(words[before], 8))
                return true;
            takes_any_number |= words[before] == mov_x8_x0;
        }
    }
    return takes_any_number && passes_number;
}

/* An SVE record that is too large for the signal frame is stored outside it. The thread's present
 * vector length is used then.
 */
uint64_t vector_granules(const ucontext_t *context)
{
    const unsigned char *records = context->uc_mcontext.__reserved;
    struct sve_context record;

    for (size_t at = 0; at + sizeof record <= sizeof context->uc_mcontext.__reserved;
         at += record.head.size) {
        memcpy(&record, records + at, sizeof record);
        if (record.head.magic == SVE_MAGIC)
            return record.vl / sizeof(uint64_t);
        if (!record.head.size)
            break;
    }
    uint64_t granules = 0;
    if (has_sve)
        __asm__(".inst 0x04e0e3e0\n\tmov %0, x0" : "=r"(granules) : : "x0"); /* cntd x0 */
    return granules;
}

size_t signal_frame_size(void)
{
    return frame_size;
}

uint64_t signal_context_address(uint64_t code, uint64_t stack_pointer)
{
    bool is_return_path = code == ((uint64_t)SVC_0 << 32 | MOV_X8_RT_SIGRETURN);
    return is_return_path ? stack_pointer + sizeof(siginfo_t) : 0;
}
