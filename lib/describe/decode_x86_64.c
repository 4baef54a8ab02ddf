#include "decode.h"

#if defined(__x86_64__)

#include "lib/layout/abi.h"

#include <string.h>

/* Steps over `bytes` if they come next. */
static bool skip(const struct module_image *image, uint64_t *address, const char *bytes)
{
    size_t size = strlen(bytes);
    const void *code = image_bytes(image, *address, size);
    if (!code || memcmp(code, bytes, size) != 0)
        return false;
    *address += size;
    return true;
}

static struct call_target relative(const struct module_image *image, uint64_t address, size_t size,
                                   bool is_slot)
{
    const int8_t *code = image_bytes(image, address, size);
    int32_t distance = 0;

    if (!code)
        return (struct call_target){TARGET_NONE, 0};
    if (size == sizeof distance)
        memcpy(&distance, code, size);
    else
        distance = (int32_t)*code;
    return (struct call_target){is_slot ? TARGET_SLOT : TARGET_CODE,
                                address + size + (uint64_t)(int64_t)distance};
}

/* The length of the prefix, no-op or fence at `code`, or 0. */
static size_t filler_size(const unsigned char code[3])
{
    static const char one_byte[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\x90\xf2";
    static const size_t displacement_sizes[] = {0, 1, 4, 0};
    enum { HAS_INDEX_BYTE = 4 };

    if ((*code && strchr(one_byte, *code)) || *code >> 4 == 4)
        return 1;
    if (memcmp(code, "\x0f\xae\xe8", 3) == 0) /* lfence */
        return 3;
    if (memcmp(code, "\x0f\x1f", 2) != 0)
        return 0;
    return 3 + displacement_sizes[code[2] >> 6] +
           (code[2] < 0xc0 && (code[2] & 7) == HAS_INDEX_BYTE);
}

uint64_t after_fillers(const struct module_image *image, uint64_t address)
{
    const unsigned char *code = NULL;

    while ((code = image_bytes(image, address, 3)) && filler_size(code))
        address += filler_size(code);
    return address;
}

struct call_target decode_call(const struct module_image *image, uint64_t address)
{
    address = after_fillers(image, address);
    const unsigned char *code = image_bytes(image, address, 2);
    if (code && (*code == 0xe8 || *code == 0xe9 || *code == 0xeb))
        return relative(image, address + 1, *code == 0xeb ? 1 : 4, false);
    if (code && *code == 0xff && (code[1] == 0x15 || code[1] == 0x25))
        return relative(image, address + 2, 4, true);
    return (struct call_target){TARGET_NONE, 0};
}

bool is_long_call(const struct module_image *image, uint64_t address)
{
    enum { HIGH_REGISTER = 0x41, CALL_REGISTER = 0xd0, JUMP_REGISTER = 0xe0 };
    const unsigned char *code = image_bytes(image, address, ARCTALLY_LONG_CALL_SIZE_X86_64);

    for (size_t i = 0; code && i < 4; i++)
        if (code[i] != ARCTALLY_IDLE_PREFIX_X86_64 && (i < 3 || code[i] != HIGH_REGISTER))
            return false;
    return code && code[4] == 0xff &&
           ((code[5] & ~7) == CALL_REGISTER || (code[5] & ~7) == JUMP_REGISTER);
}

bool has_full_reach(const struct module_image *image, uint64_t address)
{
    address = after_fillers(image, address);
    return decode_call(image, address).kind != TARGET_NONE && !skip(image, &address, "\xeb");
}

uint64_t decode_stub(const struct module_image *image, uint64_t address)
{
    skip(image, &address, END_BRANCH);
    if (skip(image, &address, "\x41\xbb")) /* mov $index, %r11d */
        address += 4;
    skip(image, &address, "\xf2"); /* bnd */
    /* jmp *slot(%rip), or a load into r11 for a retpoline */
    if (skip(image, &address, "\xff\x25") || skip(image, &address, "\x4c\x8b\x1d"))
        return relative(image, address, 4, true).address;
    return 0;
}

unsigned stub_instructions(const struct module_image *image, uint64_t address)
{
    unsigned markers = skip(image, &address, END_BRANCH);
    return markers + skip(image, &address, "\x41\xbb") + 1;
}

/* What is left of a stub decodes as one. */
bool is_in_linker_stub(const struct module_image *image, uint64_t address)
{
    return decode_stub(image, address) != 0;
}

static uint64_t target_of_pad(const unsigned char code[PAD_SIZE], uint64_t address)
{
    int32_t distance = 0;

    memcpy(&distance, code + 1, sizeof distance);
    return address + PAD_SIZE + (uint64_t)(int64_t)distance;
}

bool is_dormant_pad(const unsigned char code[PAD_SIZE], uint64_t address, uint64_t door)
{
    return code[0] == TEST_EAX || (code[0] == CALL && target_of_pad(code, address) == door);
}

/* The distance can be changed only while the instruction is a test, which takes any. */
bool step_pad(unsigned char code[PAD_SIZE], uint64_t address, struct pad_targets targets, bool arms)
{
    int64_t distance = arms ? (int64_t)(targets.door - address - PAD_SIZE) : 0;
    unsigned char wanted[PAD_SIZE] = {arms ? CALL : TEST_EAX};
    uint64_t target = target_of_pad(code, address);

    memcpy(wanted + 1, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    bool is_ours =
        is_dormant_pad(code, address, targets.door) ||
        ((code[0] == CALL || code[0] == JUMP) && target - targets.stubs < targets.stubs_size);
    if (!is_ours || distance != (int32_t)distance || memcmp(code, wanted, PAD_SIZE) == 0)
        return false;
    if (memcmp(code + 1, wanted + 1, PAD_SIZE - 1) == 0)
        code[0] = wanted[0];
    else if (code[0] != TEST_EAX)
        code[0] = TEST_EAX;
    else
        memcpy(code + 1, wanted + 1, PAD_SIZE - 1);
    return true;
}

#endif
