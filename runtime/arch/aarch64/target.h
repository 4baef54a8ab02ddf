#ifndef ARCTALLY_RUNTIME_AARCH64_TARGET_H
#define ARCTALLY_RUNTIME_AARCH64_TARGET_H

#include <elf.h>
#include <stdint.h>

enum {
    RELOCATION_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_AARCH64_GLOB_DAT,
    RELOCATION_ADDRESS = R_AARCH64_ABS64,
    RELOCATION_INDIRECT = R_AARCH64_IRELATIVE,
    REGISTER_COUNT = 32,
    STACK_POINTER = 31,
    RETURN_REGISTER = 30,
    REGISTER_ARGUMENTS = 8,
    PUSHED_BY_CALL = 0,
    STUB_ALIGNMENT = 4,
    DIRECT_CALL_SIZE = 4,
    PAD_SIZE = 4,
};

#define BRANCH_REACH (UINT64_C(1) << 27)
#define BTI_C 0xd503245fU

static inline void add_unsplit(uint64_t *counter, uint64_t amount)
{
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

#endif
