#ifndef ARCTALLY_LIB_DESCRIBE_X86_64_H
#define ARCTALLY_LIB_DESCRIBE_X86_64_H

#include <elf.h>
#include <stdint.h>

enum {
    RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_X86_64_GLOB_DAT,
    RELOCATION_ADDRESS = R_X86_64_64,
    RELOCATION_COPY = R_X86_64_COPY,
    RELOCATION_INDIRECT = R_X86_64_IRELATIVE,
    RELOCATION_RELATIVE = R_X86_64_RELATIVE,
    RELOCATION_THREAD_OFFSET = R_X86_64_TPOFF64,
    STUB_ALIGNMENT = 8,
    DIRECT_CALL_SIZE = 5,
    PAD_SIZE = 5,
    CAN_ARM_COUNTING_PADS = 1,
    HAS_BYTEWISE_PADS = 1,
};

enum { CALL = 0xe8, JUMP = 0xe9, TEST_EAX = 0xa9 };

#define NATIVE_MACHINE EM_X86_64
#define NATIVE_TARGET "x86_64"
#define VDSO_CLOCK_NAME "__vdso_clock_gettime"
#define BRANCH_REACH (UINT64_C(1) << 31)
#define END_BRANCH "\xf3\x0f\x1e\xfa"
#define PAD_BYTES ARCTALLY_PAD_X86_64

/* A linker that turns a call through the GOT into a direct one fills up before it, and an assembler
   does so to keep a branch off a boundary. This steps over that. */
struct module_image;
uint64_t after_fillers(const struct module_image *image, uint64_t address);

#endif
