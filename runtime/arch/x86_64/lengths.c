#include "lengths.h"

#include "lib/describe/decode.h"

#include <string.h>

static bool is_one_of(unsigned char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static struct instruction with_operand(const unsigned char *code, size_t at, size_t immediate)
{
    unsigned mode = code[at] >> 6, base = code[at] & 7;
    size_t size = at + 1 + immediate;

    if (mode == 0 && base == 5)
        return (struct instruction){size + 4, at + 1};
    if (mode != 3 && base == 4)
        size += 1 + (mode == 0 && (code[at + 1] & 7) == 5 ? 4 : 0);
    return (struct instruction){size + (mode == 1 ? 1 : mode == 2 ? 4 : 0), 0};
}

static struct instruction measure_escaped(const unsigned char *code, size_t at)
{
    unsigned char opcode = code[at++];

    if ((opcode & 0xf0) == LONG_IF)
        return (struct instruction){at + 4, at};
    if (is_one_of(opcode, "\x05\x0b\x31\xa2") || (opcode & 0xf8) == 0xc8)
        return (struct instruction){at, 0};
    return with_operand(code, at + is_one_of(opcode, "\x38\x3a"),
                        is_one_of(opcode, "\x3a\x70\x71\x72\x73\xa4\xac\xba\xc2\xc4\xc5\xc6"));
}

struct instruction measure_instruction(const unsigned char *code)
{
    enum { NARROW = 0x66, WIDE = 0x48 };
    size_t at = 0, word = 4;

    for (; at < 8 && is_one_of(code[at], "\x2e\x3e\x64\x66\xf0\xf2\xf3"); at++)
        word = code[at] == NARROW ? 2 : word;
    bool is_wide = (code[at] & 0xf8) == WIDE;
    at += (code[at] & 0xf0) == 0x40;
    word = is_wide ? 4 : word;
    unsigned char opcode = code[at++];
    unsigned arithmetic = opcode < 0x40 ? opcode & 7 : 8;
    bool is_test = is_one_of(opcode, "\xf6\xf7") && (code[at] >> 3 & 7) == 0;

    if (opcode == ESCAPE)
        return measure_escaped(code, at);
    if (opcode == JUMP || opcode == CALL)
        return (struct instruction){at + 4, at};
    if ((opcode & 0xf0) == 0x50 || (opcode & 0xf8) == 0x90 ||
        is_one_of(opcode, "\x98\x99\xa4\xa5\xaa\xab\xc3\xc9\xcc"))
        return (struct instruction){at, 0};
    if (arithmetic == 4 || (opcode & 0xf0) == SHORT_IF || (opcode & 0xf8) == 0xb0 ||
        is_one_of(opcode, "\x6a\xa8\xeb"))
        return (struct instruction){at + 1, 0};
    if (arithmetic == 5 || (opcode & 0xf8) == 0xb8 || is_one_of(opcode, "\x68\xa9"))
        return (struct instruction){at + (is_wide && opcode >= 0xb8 ? 8 : word), 0};
    if (is_one_of(opcode, "\x6b\x80\x83\xc0\xc1\xc6") || (is_test && opcode == 0xf6))
        return with_operand(code, at, 1);
    if (is_one_of(opcode, "\x69\x81\xc7") || is_test)
        return with_operand(code, at, word);
    if (arithmetic < 4 || (opcode >= 0x84 && opcode <= 0x8d) ||
        is_one_of(opcode, "\x63\xd0\xd1\xd2\xd3\xf6\xf7\xfe\xff"))
        return with_operand(code, at, 0);
    return (struct instruction){0, 0};
}
