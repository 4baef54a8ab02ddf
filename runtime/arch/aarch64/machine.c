#include "runtime/arch/arch.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#define BR_X16 0xd61f0200U
#define BR_X17 0xd61f0220U
#define PUSH_X16_X30 0xa9bf7bf0U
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

static uint32_t instruction_at(const struct module_image *image, uint64_t address)
{
    const void *code = image_bytes(image, address, sizeof(uint32_t));
    uint32_t instruction = 0;
    if (code)
        memcpy(&instruction, code, sizeof instruction);
    return instruction;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* For "adrp x16" and then an instruction that matches `second` with a 12-bit offset in units of
   `scale`: the address that the two form. Otherwise 0. */
static uint64_t paged_address(const struct module_image *image, uint64_t address, uint32_t second,
                              unsigned scale)
{
    uint32_t adrp = instruction_at(image, address);
    uint32_t next = instruction_at(image, address + 4);

    if ((adrp & 0x9f00001f) != 0x90000010 || (next & 0xffc003ff) != second)
        return 0;
    uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    return (address & ~UINT64_C(0xfff)) + (pages << 12) + (uint64_t)(next >> 10 & 0xfff) * scale;
}

/* A call that is out of range goes through a veneer: adrp x16; add x16, x16; br x16. Returns where
   that leads, or 0. */
static uint64_t decode_veneer(const struct module_image *image, uint64_t address)
{
    uint64_t beyond = paged_address(image, address, 0x91000210, 1);
    return beyond && instruction_at(image, address + 8) == BR_X16 ? beyond : 0;
}

struct call_target decode_call(const struct module_image *image, uint64_t address)
{
    uint32_t branch = instruction_at(image, address);
    if ((branch & 0x7c000000) != 0x14000000) /* b or bl */
        return (struct call_target){TARGET_NONE, 0};

    uint64_t target = address + (sign_extend(branch, 26) << 2);
    uint64_t beyond = decode_veneer(image, target);
    return (struct call_target){TARGET_CODE, beyond ? beyond : target};
}

uint64_t decode_stub(const struct module_image *image, uint64_t address)
{
    if (instruction_at(image, address) == BTI_C)
        address += 4;
    return paged_address(image, address, 0xf9400211, 8); /* ldr x17, [x16, offset] */
}

/* adrp; ldr; add; br */
unsigned stub_instructions(const struct module_image *image, uint64_t address)
{
    return 4 + (instruction_at(image, address) == BTI_C);
}

/* The PLT's header looks like a stub, but has pushed two registers. */
bool is_in_linker_stub(const struct module_image *image, uint64_t address)
{
    enum { LONGEST = 5 }; /* adrp; ldr; add; autia1716; br */

    for (uint64_t start = address; address - start < LONGEST * sizeof(uint32_t); start -= 4) {
        uint32_t before = instruction_at(image, start - 4);
        if (decode_stub(image, start) || decode_veneer(image, start))
            return before != PUSH_X16_X30;
        if (before == BR_X16 || before == BR_X17)
            break;
    }
    return false;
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
