#include "runtime/arch/arch.h"

#include <cpuid.h>
#include <string.h>

enum { SA_RESTORER_FLAG = 0x04000000 };

/* For trampolines.S: 0 if there is no XSAVE. */
uint32_t xsave_size;
void signal_restorer(void);

/* The sizes are those of the standard XSAVE layout. Asking CPUID for them would be slow, since it
 * traps in a virtual machine. */
void arch_init(void)
{
    enum { ZMM_STATE = 1 << 6, END_OF_AVX = 832, END_OF_ZMM = 1664 };
    unsigned ignored = 0;
    unsigned features = 0;
    unsigned enabled = 0;

    __cpuid(1, ignored, ignored, features, ignored);
    if (!(features & bit_OSXSAVE))
        return;
    __asm__("xgetbv" : "=a"(enabled), "=d"(ignored) : "c"(0));
    xsave_size = enabled & ZMM_STATE ? END_OF_ZMM : END_OF_AVX;
}

/* mov $function, %r11 or %r11d; movabs $frame, %r10; jmp *%r11 */
uint64_t decode_trampoline(const unsigned char code[TRAMPOLINE_SIZE])
{
    uint64_t function = 0;

    if (memcmp(code, END_BRANCH, 4) == 0)
        code += 4;
    size_t size = code[0] == 0x49 ? 8 : 4;
    if ((code[0] != 0x49 && code[0] != 0x41) || code[1] != 0xbb ||
        memcmp(code + 2 + size, "\x49\xba", 2) != 0 ||
        memcmp(code + 12 + size, "\x49\xff\xe3", 3) != 0)
        return 0;
    memcpy(&function, code + 2, size);
    return function;
}

void complete_action(struct kernel_action *action)
{
    action->flags |= SA_RESTORER_FLAG;
    action->restorer = signal_restorer;
}

void registers_from_context(struct registers *registers, const ucontext_t *context)
{
    static const unsigned char by_dwarf_number[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->values[i] = (uint64_t)context->uc_mcontext.gregs[by_dwarf_number[i]];
    registers->pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
}

static bool is_within(const unsigned char *start, const unsigned char *end, const char *bytes,
                      size_t size)
{
    for (; start + size <= end; start++)
        if (*start == (unsigned char)*bytes && memcmp(start, bytes, size) == 0)
            return true;
    return false;
}

/* The call's number goes into eax just before, or through edi to a function that takes any. */
bool may_install_filter(const unsigned char *code, size_t size, uint64_t exempt)
{
    enum { NEAR = 96 };
    bool takes_any_number = false;

    for (const unsigned char *at = code + 2; at + 2 <= code + size; at++) {
        const unsigned char *from = at - code > NEAR ? at - NEAR : code;
        if (at[0] != 0x0f || at[1] != 0x05 || (uintptr_t)at - exempt < 2 * (uint64_t)NEAR)
            continue;
        if (is_within(from, at, "\xb8\x3d\x01\0\0", 5) || is_within(from, at, "\xb8\x9d\0\0\0", 5))
            return true;
        /* From rdi, edi or the stack frame. glibc's own function goes on with rsi to rdi, and r9.
         */
        takes_any_number |=
            (is_within(from, at, "\x89\xf8", 2) || is_within(from, at, "\x48\x8b\x45", 3)) &&
            !is_within(from, at, "\x4d\x89\xc8\x4c\x8b\x4c\x24\x08", 8);
    }
    return takes_any_number && (is_within(code, code + size, "\xbf\x3d\x01\0\0", 5) ||
                                is_within(code, code + size, "\xbf\x9d\0\0\0", 5));
}

uint64_t vector_granules(const ucontext_t *context)
{
    (void)context;
    return 0;
}

/* AT_MINSIGSTKSZ is not used, since it includes AMX state. The kernel already refuses small stacks
 * to programs that use AMX. */
size_t signal_frame_size(void)
{
    enum { WITH_AVX = 2048, WITH_AVX_512 = 3648, END_OF_AVX = 832 };
    return xsave_size > END_OF_AVX ? WITH_AVX_512 : WITH_AVX;
}

/* glibc's return path has unwind data. */
uint64_t signal_context_address(uint64_t code, uint64_t stack_pointer)
{
    (void)code;
    (void)stack_pointer;
    return 0;
}
