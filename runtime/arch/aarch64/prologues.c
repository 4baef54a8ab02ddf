#include "runtime/arch/prologues.h"

#include "lib/base/basics.h"

#include <string.h>

#define LOAD_X16_AHEAD UINT32_C(0x58000050)
#define BRANCH_TO_X16 UINT32_C(0xd61f0200)

static uint32_t jump(const uint32_t *from, uint64_t to)
{
    return branch(BRANCH, (uintptr_t)from, to);
}

static int64_t signed_field(uint32_t instruction, unsigned first, unsigned bits)
{
    return (int32_t)(instruction << (32 - first - bits)) >> (32 - bits);
}

/* Returns how many instructions it has become, or 0. The class of branches also has the one that
   signs a return address, which is a landing pad too. */
static size_t move_instruction(const uint32_t *from, uint32_t *to)
{
    uint32_t code = *from;

    if ((code & 0x7e000000) == 0x34000000) { /* cbz or cbnz: the opposite one skips a branch */
        to[0] = ((code ^ 1 << 24) & 0xff00001f) | 2 << 5;
        to[1] = jump(to + 1, (uintptr_t)(from + signed_field(code, 5, 19)));
        return 2;
    }
    if ((code & 0xfc000000) == BRANCH) {
        *to = jump(to, (uintptr_t)(from + signed_field(code, 0, 26)));
        return 1;
    }
    if ((code & 0x9f000000) == 0x90000000) { /* adrp */
        uint32_t pages =
            (uint32_t)(signed_field(code, 5, 19) * 4 + (code >> 29 & 3) +
                       (int64_t)((uintptr_t)from >> 12) - (int64_t)((uintptr_t)to >> 12));
        *to = (code & 0x9f00001f) | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5;
        return 1;
    }
    *to = code;
    bool is_branch = (code & 0x1c000000) == 0x14000000;
    bool is_relative = (code & 0x1f000000) == 0x10000000 || (code & 0x3b000000) == 0x18000000;
    return !is_branch && !is_relative;
}

uint64_t move_prologue(const struct diversion *diversion, struct patch *patch)
{
    const uint32_t *start = (const void *)diversion->function.start;
    uint32_t *room = (void *)diversion->room, *way_in = room + FAR_JUMP_SIZE / sizeof *room;

    start += *start == BTI_C;
    room[0] = LOAD_X16_AHEAD;
    room[1] = BRANCH_TO_X16;
    memcpy(room + 2, &diversion->replacement, sizeof diversion->replacement);
    way_in[0] = BTI_C;
    size_t count = move_instruction(start, way_in + 1);
    way_in[1 + count] = jump(way_in + 1 + count, (uintptr_t)(start + 1));
    *patch = (struct patch){(uintptr_t)start, 0, STUB_DIRECT, sizeof *start, 0, {0}, {0}};
    memcpy(patch->asleep, start, sizeof *start);
    memcpy(patch->awake, &(uint32_t){jump(start, (uintptr_t)room)}, sizeof *start);
    uint64_t distance =
        max_of((uintptr_t)room, (uintptr_t)start) - min_of((uintptr_t)room, (uintptr_t)start);
    return count && distance < BRANCH_REACH ? (uintptr_t)way_in : 0;
}
