#ifndef ARCTALLY_RUNTIME_X86_64_TARGET_H
#define ARCTALLY_RUNTIME_X86_64_TARGET_H

#include <elf.h>
#include <stdint.h>

enum {
    RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_X86_64_GLOB_DAT,
    RELOCATION_INDIRECT = R_X86_64_IRELATIVE,
    REGISTER_COUNT = 17,
    STACK_POINTER = 7,
    STUB_ALIGNMENT = 8,
    DIRECT_CALL_SIZE = 5,
};

static inline void add_unsplit(uint64_t *counter, uint64_t amount)
{
    __asm__ volatile("addq %1, %0" : "+m"(*counter) : "r"(amount) : "cc");
}

#endif
