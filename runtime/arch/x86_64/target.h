#ifndef ARCTALLY_RUNTIME_X86_64_TARGET_H
#define ARCTALLY_RUNTIME_X86_64_TARGET_H

#include <elf.h>
#include <stdint.h>

enum {
    RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_X86_64_GLOB_DAT,
    RELOCATION_ADDRESS = R_X86_64_64,
    RELOCATION_COPY = R_X86_64_COPY,
    RELOCATION_INDIRECT = R_X86_64_IRELATIVE,
    REGISTER_COUNT = 17,
    STACK_POINTER = 7,
    RETURN_REGISTER = 16,
    REGISTER_ARGUMENTS = 6,
    PUSHED_BY_CALL = 8,
    STUB_ALIGNMENT = 8,
    DIRECT_CALL_SIZE = 5,
    PAD_SIZE = 5,
};

#define BRANCH_REACH (UINT64_C(1) << 31)
#define END_BRANCH "\xf3\x0f\x1e\xfa"

/* A linker that turns a call through the GOT into a direct one fills up before it, and an assembler
   does so to keep a branch off a boundary. This steps over that. */
struct module_image;
uint64_t after_fillers(const struct module_image *image, uint64_t address);

static inline void add_unsplit(uint64_t *counter, uint64_t amount)
{
    __asm__ volatile("addq %1, %0" : "+m"(*counter) : "r"(amount) : "cc");
}

#endif
