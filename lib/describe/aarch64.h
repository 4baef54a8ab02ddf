#ifndef ARCTALLY_LIB_DESCRIBE_AARCH64_H
#define ARCTALLY_LIB_DESCRIBE_AARCH64_H

#include <elf.h>
#include <stdint.h>

enum {
    RELOCATION_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_AARCH64_GLOB_DAT,
    RELOCATION_ADDRESS = R_AARCH64_ABS64,
    RELOCATION_COPY = R_AARCH64_COPY,
    RELOCATION_INDIRECT = R_AARCH64_IRELATIVE,
    RELOCATION_RELATIVE = R_AARCH64_RELATIVE,
    RELOCATION_THREAD_OFFSET = R_AARCH64_TLS_TPREL,
    STUB_ALIGNMENT = 4,
    DIRECT_CALL_SIZE = 4,
    PAD_SIZE = 4,
    /* A pad that leads to the door needs the link register saved, and one for a stub must not. */
    CAN_ARM_COUNTING_PADS = 0,
    HAS_BYTEWISE_PADS = 0, /* a step has to be written in one piece */
};

#define NATIVE_MACHINE EM_AARCH64
#define NATIVE_TARGET "aarch64"
#define VDSO_CLOCK_NAME "__kernel_clock_gettime"
#define BRANCH_REACH (UINT64_C(1) << 27)
#define BRANCH 0x14000000U
#define BRANCH_AND_LINK 0x94000000U
#define BRANCH_DISTANCE 0x03ffffffU
#define BR_X17 0xd61f0220U
#define BTI_C 0xd503245fU
#define PAD_BYTES ARCTALLY_PAD_AARCH64

/* Returns 0 if the target is out of reach. */
static inline uint32_t branch(uint32_t opcode, uint64_t from, uint64_t to)
{
    return to - from + BRANCH_REACH < 2 * BRANCH_REACH
               ? opcode | ((uint32_t)((to - from) >> 2) & BRANCH_DISTANCE)
               : 0;
}

#endif
