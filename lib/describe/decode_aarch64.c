#include "decode.h"

#if defined(__aarch64__)

#include <string.h>

#define BR_X16 0xd61f0200U
#define PUSH_X16_X30 0xa9bf7bf0U
#define NOP 0xd503201fU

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

bool is_long_call(const struct module_image *image, uint64_t address)
{
    (void)image, (void)address;
    return false;
}

bool has_full_reach(const struct module_image *image, uint64_t address)
{
    return decode_call(image, address).kind == TARGET_CODE;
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

/* The architecture allows these two to be exchanged while threads run through them. */
bool step_pad(unsigned char code[PAD_SIZE], uint64_t address, struct pad_targets targets, bool arms)
{
    uint32_t wanted = arms ? branch(BRANCH_AND_LINK, address, targets.door) : NOP;

    if (!wanted || memcmp(code, &wanted, sizeof wanted) == 0 ||
        !is_dormant_pad(code, address, targets.door))
        return false;
    memcpy(code, &wanted, sizeof wanted);
    return true;
}

bool is_dormant_pad(const unsigned char code[PAD_SIZE], uint64_t address, uint64_t door)
{
    uint32_t found = 0;

    memcpy(&found, code, sizeof found);
    return found == NOP || (found && found == branch(BRANCH_AND_LINK, address, door));
}

#endif
