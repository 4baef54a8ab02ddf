#include "runtime/arch/prologues.h"

#include "lengths.h"
#include "lib/base/basics.h"

#include <string.h>

enum {
    SHORT_JUMP = 0xeb,
    THROUGH_OPERAND = 0xff,
    JUMP_OPERATION = 4,
    BREAKPOINT = 0xcc,
    JUMP_SIZE = 5,
    LANDING_SIZE = 4
};
/* The room has code that undoes what has run of the function, then a jump, and then the way in. */
enum { LONGEST_UNDOING = 48, LONGEST_LEAD = 32 };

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
        struct instruction instruction = measure_instruction(at);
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
    /* A call would return to the copy, which has no unwind data. A breakpoint is a debugger's. */
    const unsigned char *opcode = code + ((code[0] & 0xf0) == 0x40);
    if (*opcode == CALL || *opcode == SHORT_JUMP || *opcode == BREAKPOINT ||
        (*opcode == THROUGH_OPERAND && (opcode[1] >> 3 & 7) != JUMP_OPERATION))
        return 0;
    struct instruction instruction = measure_instruction(code);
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
static bool overlap_jump(const struct diversion *diversion, uint64_t target, size_t size,
                         struct patch *patch)
{
    enum { IDLE_PREFIX = 0x40 };
    const unsigned char *start = (const void *)patch->stub;

    for (size_t i = size; i < LONGEST_PATCH; i++)
        if (start[i] == BREAKPOINT)
            return false;
    for (size_t prefixes = 0; prefixes < min_of(size, LONGEST_PATCH - JUMP_SIZE + 1); prefixes++) {
        const unsigned char *end = start + prefixes + JUMP_SIZE;
        int64_t choices = INT64_C(1) << 8 * (size - prefixes - 1);
        uint64_t first = (uintptr_t)end + (uint64_t)(distance_at(end - 4) & -choices);
        unsigned char *landing =
            diversion->claim((struct span){first, first + (uint64_t)choices}, diversion->data);
        if (!landing)
            continue;
        put_far_jump(landing, target);
        patch->size = (uint8_t)(prefixes + JUMP_SIZE);
        patch->awake[0] = IDLE_PREFIX;
        patch->awake[prefixes] = JUMP;
        return aim(patch->awake + prefixes + 1, end, (uintptr_t)landing);
    }
    return false;
}

/* The jump may also come after instructions that can be undone. This puts what undoes one in front
   of
   `*undoing`. `free_registers` has a bit for each whose value is not needed, or can be popped. */
static bool undo(const unsigned char *code, unsigned char **undoing, unsigned *free_registers)
{
    enum { PUSH = 0x50, POP = 0x58, MOVE = 0x89, COMPARE = 7 };
    unsigned prefix = (code[0] & 0xf0) == 0x40 ? *code++ : 0, upper = (prefix & 1) << 3;

    if ((code[0] & 0xf8) == PUSH) {
        *free_registers |= 1U << (upper | (code[0] & 7));
        *--*undoing = POP | (code[0] & 7);
        if (prefix)
            *--*undoing = (unsigned char)prefix;
        return true;
    }
    if (prefix == 0x48 && code[0] == 0x83 && code[1] == 0xec) { /* sub from rsp, undone by add */
        memcpy(*undoing -= 4, (unsigned char[]){0x48, 0x83, 0xc4, code[2]}, 4);
        return true;
    }
    if (code[0] == MOVE && code[1] >> 6 == 3)
        return *free_registers >> (upper | (code[1] & 7)) & 1;
    return code[0] == 0x85 || code[0] == 0x39 ||
           ((code[0] == 0x80 || code[0] == 0x83) && (code[1] >> 3 & 7) == COMPARE);
}

/* Patches what starts `lead` instructions into the function. Sets `*is_last` if no later start will
 * do. */
static uint64_t divert_after(const struct diversion *diversion, size_t lead, bool may_overlap,
                             struct patch *patch, bool *is_last)
{
    enum { SCRATCH_REGISTERS = 1 << 0 | 1 << 1 | 0xf << 8 };
    struct span function = diversion->function;
    const unsigned char *start = (const void *)function.start;
    unsigned char *undoing = diversion->room + LONGEST_UNDOING;
    unsigned char *way_in = undoing + FAR_JUMP_SIZE, *to = way_in + LANDING_SIZE;
    unsigned free_registers = SCRATCH_REGISTERS;

    start += memcmp(start, END_BRANCH, LANDING_SIZE) == 0 ? LANDING_SIZE : 0;
    put_far_jump(undoing, diversion->replacement);
    memcpy(way_in, END_BRANCH, LANDING_SIZE);
    const unsigned char *from = start;
    *is_last = true;
    for (size_t size = 0; lead--; to += size)
        if (from >= start + LONGEST_LEAD || !undo(from, &undoing, &free_registers) ||
            !(size = move_instruction(&from, to)))
            return 0;
    const unsigned char *patched = from;
    for (size_t size = 0; from < patched + (diversion->claim ? 1 : JUMP_SIZE); to += size)
        if ((uintptr_t)from >= function.end || !(size = move_instruction(&from, to)))
            return 0;
    *to = JUMP;
    if (!aim(to + 1, to + JUMP_SIZE, (uintptr_t)from) ||
        (from > start + measure_instruction(start).size &&
         has_jump_into(function, (struct span){(uintptr_t)start, (uintptr_t)from})))
        return 0;
    *is_last = !diversion->claim;
    *patch = (struct patch){(uintptr_t)patched, 0, STUB_DIRECT, JUMP_SIZE, .awake = {JUMP}};
    memcpy(patch->asleep, patched, LONGEST_PATCH);
    bool is_aimed = from >= patched + JUMP_SIZE
                        ? aim(patch->awake + 1, patched + JUMP_SIZE, (uintptr_t)undoing)
                        : may_overlap && overlap_jump(diversion, (uintptr_t)undoing,
                                                      (size_t)(from - patched), patch);
    return is_aimed ? (uintptr_t)way_in : 0;
}

uint64_t move_prologue(const struct diversion *diversion, struct patch *patch)
{
    uint64_t way_in = 0;

    for (int may_overlap = 0; may_overlap < 2; may_overlap++) {
        bool is_last = false;
        for (size_t lead = 0; !way_in && !is_last; lead++)
            way_in = divert_after(diversion, lead, may_overlap, patch, &is_last);
    }
    return way_in;
}
