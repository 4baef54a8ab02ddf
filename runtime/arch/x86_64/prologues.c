#include "runtime/arch/prologues.h"

#include "lib/base/basics.h"

#include <string.h>

enum { SHORT_JUMP = 0xeb, ESCAPE = 0x0f, JUMP_SIZE = 5, LANDING_SIZE = 4 };
enum { SHORT_IF = 0x70, LONG_IF = 0x80 }; /* plus a condition; the second follows ESCAPE */

struct instruction {
    size_t size;     /* 0 if it is not known */
    size_t distance; /* the offset of a 32-bit distance from its end, or 0 */
};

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

/* Knows what compilers write, but for AVX and x87. */
static struct instruction measure(const unsigned char *code)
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

/* The 32-bit field at `field` belongs to an instruction that ends at `end`. */
static bool aim(unsigned char *field, const unsigned char *end, uint64_t target)
{
    int64_t distance = (int64_t)(target - (uintptr_t)end);

    memcpy(field, &distance, sizeof(int32_t));
    return distance == (int32_t)distance;
}

static int32_t distance_at(const unsigned char *field)
{
    int32_t distance = 0;
    memcpy(&distance, field, sizeof distance);
    return distance;
}

/* Past an instruction that is not known, any byte may begin one. */
static bool has_jump_into(struct span function, struct span moved)
{
    bool is_lost = false;

    for (const unsigned char *at = (const void *)function.start;
         (uintptr_t)at + 2 <= function.end;) {
        struct instruction instruction = measure(at);
        const unsigned char *end = at + instruction.size;
        uint64_t target =
            (at[0] & 0xf0) == SHORT_IF || at[0] == SHORT_JUMP ? (uintptr_t)(end + (int8_t)at[1])
            : instruction.distance ? (uintptr_t)(end + distance_at(at + instruction.distance))
                                   : 0;
        if (target > moved.start && target < moved.end)
            return true;
        is_lost |= !instruction.size;
        at = is_lost ? at + 1 : end;
    }
    return false;
}

/* Returns its size there, or 0. A short jump becomes a long one. */
static size_t move_instruction(const unsigned char **from, unsigned char *to)
{
    const unsigned char *code = *from;

    if ((code[0] & 0xf0) == SHORT_IF) {
        *from += 2;
        to[0] = ESCAPE;
        to[1] = LONG_IF | (code[0] & 0x0f);
        return aim(to + 2, to + 6, (uintptr_t)(*from + (int8_t)code[1])) ? 6 : 0;
    }
    /* A call would return to the copy, which has no unwind data. */
    if (is_one_of(code[(code[0] & 0xf0) == 0x40], "\xe8\xeb\xff\xcc"))
        return 0;
    struct instruction instruction = measure(code);
    memcpy(to, code, instruction.size);
    *from += instruction.size;
    return !instruction.distance ||
                   aim(to + instruction.distance, to + instruction.size,
                       (uintptr_t)(*from + distance_at(code + instruction.distance)))
               ? instruction.size
               : 0;
}

static void put_far_jump(unsigned char *at, uint64_t target)
{
    static const unsigned char through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};

    memcpy(at, through_next_word, sizeof through_next_word);
    memcpy(at + sizeof through_next_word, &target, sizeof target);
}

/* The jump takes the place of an instruction of `size` bytes. The bytes after that stay, and are
   the upper part of its distance as well. A prefix shifts them, and so gives another choice. */
static bool overlap_jump(const struct diversion *diversion, size_t size, struct patch *patch)
{
    enum { IDLE_PREFIX = 0x40 };
    const unsigned char *start = (const void *)patch->stub;

    for (size_t prefixes = 0; prefixes < min_of(size, LONGEST_PATCH - JUMP_SIZE + 1); prefixes++) {
        const unsigned char *end = start + prefixes + JUMP_SIZE;
        int64_t choices = INT64_C(1) << 8 * (size - prefixes - 1);
        uint64_t first = (uintptr_t)end + (uint64_t)(distance_at(end - 4) & -choices);
        unsigned char *landing =
            diversion->claim((struct span){first, first + (uint64_t)choices}, diversion->data);
        if (!landing)
            continue;
        put_far_jump(landing, diversion->replacement);
        patch->size = (uint8_t)(prefixes + JUMP_SIZE);
        patch->awake[0] = IDLE_PREFIX;
        patch->awake[prefixes] = JUMP;
        return aim(patch->awake + prefixes + 1, end, (uintptr_t)landing);
    }
    return false;
}

uint64_t move_prologue(const struct diversion *diversion, struct patch *patch)
{
    struct span function = diversion->function;
    const unsigned char *start = (const void *)function.start;
    unsigned char *way_in = diversion->room + FAR_JUMP_SIZE, *to = way_in + LANDING_SIZE;

    start += memcmp(start, END_BRANCH, LANDING_SIZE) == 0 ? LANDING_SIZE : 0;
    put_far_jump(diversion->room, diversion->replacement);
    memcpy(way_in, END_BRANCH, LANDING_SIZE);
    const unsigned char *from = start;
    for (size_t size = 0; from < start + (diversion->claim ? 1 : JUMP_SIZE); to += size)
        if ((uintptr_t)from >= function.end || !(size = move_instruction(&from, to)))
            return 0;
    *to = JUMP;
    *patch = (struct patch){(uintptr_t)start, 0, STUB_DIRECT, JUMP_SIZE, .awake = {JUMP}};
    memcpy(patch->asleep, start, LONGEST_PATCH);
    bool is_aimed = from < start + JUMP_SIZE
                        ? overlap_jump(diversion, (size_t)(from - start), patch)
                        : aim(patch->awake + 1, start + JUMP_SIZE, (uintptr_t)diversion->room);
    return is_aimed && aim(to + 1, to + JUMP_SIZE, (uintptr_t)from) &&
                   (diversion->claim ||
                    !has_jump_into(function, (struct span){(uintptr_t)start, (uintptr_t)from}))
               ? (uintptr_t)way_in
               : 0;
}
