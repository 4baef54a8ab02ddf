/* libdw interprets the unwind data of an address once. After that, a frame costs a look-up. */
#include "trace_unwind.h"

#include "tool/util/memory.h"
#include "tracee.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    WALK_LIMIT = 4096,
    TAIL_CALL_LIMIT = 8,
    ENTRY_CODE_SIZE = 128,
    BLOCK_SIZE = 4096,
    FRAME_ADDRESS = DWARF_REGISTERS
};

const char runtime_origin[] = "<arctally>", outside_origin[] = "<outside>",
           unknown_origin[] = "<unknown>";

/* A register or FRAME_ADDRESS, plus an offset, and then read from memory `loads` times. */
struct rule {
    int32_t offset;
    uint8_t base, loads;
};

enum frame_kind { FRAME_NEW, FRAME_ORDINARY, FRAME_OUTERMOST, FRAME_UNREADABLE };

struct frame {
    const struct traced_module *module;
    uint64_t address;
    enum frame_kind kind;
    int return_register;
    struct rule rules[DWARF_REGISTERS + 1];
};

struct walk {
    pid_t tid;
    const struct code_map *map;
    int directory;
    uint64_t values[DWARF_REGISTERS + 1];
    uint64_t block_address;
    uint64_t block[BLOCK_SIZE / sizeof(uint64_t)];
};

/* Turns a DWARF expression into a rule. Returns false unless it has one of the simple forms that
 * compilers write. */
static bool reduce(const Dwarf_Op *operations, size_t count, bool is_location, struct rule *rule)
{
    uint64_t base = FRAME_ADDRESS;
    uint64_t offset = 0;
    unsigned loads = 0;

    for (const Dwarf_Op *at = operations; at < operations + count; at++) {
        bool is_wide = at->atom == DW_OP_bregx || at->atom == DW_OP_regx;
        if (is_wide || (at->atom >= DW_OP_breg0 && at->atom <= DW_OP_breg31)) {
            base = is_wide ? at->number : (uint64_t)at->atom - DW_OP_breg0;
            offset = at->atom == DW_OP_regx ? 0 : is_wide ? at->number2 : at->number;
            is_location &= at->atom != DW_OP_regx;
            if (base >= DWARF_REGISTERS || loads)
                return false;
        } else if (at->atom == DW_OP_plus_uconst && !loads) {
            offset += at->number;
        } else if (at->atom == DW_OP_deref) {
            loads++;
        } else if (at->atom == DW_OP_stack_value) {
            is_location = false;
        } else if (at->atom != DW_OP_call_frame_cfa) {
            return false;
        }
    }
    *rule = (struct rule){(int32_t)offset, (uint8_t)base, (uint8_t)(loads + is_location)};
    return count > 0;
}

static enum frame_kind read_rules(struct frame *frame, Dwarf_Frame *row)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    bool is_signal = false;

    frame->return_register = dwarf_frame_info(row, NULL, NULL, &is_signal);
    if (is_signal) /* the interrupted code did not lead to what a handler does */
        return FRAME_OUTERMOST;
    if (frame->return_register < 0 || frame->return_register >= DWARF_REGISTERS ||
        dwarf_frame_cfa(row, &operations, &count) != 0 ||
        !reduce(operations, count, false, &frame->rules[FRAME_ADDRESS]))
        return FRAME_UNREADABLE;
    for (int i = 0; i < DWARF_REGISTERS; i++) {
        frame->rules[i] = (struct rule){.base = i == DWARF_STACK_POINTER ? FRAME_ADDRESS : i};
        if (dwarf_frame_register(row, i, room, &operations, &count) != 0)
            return FRAME_UNREADABLE;
        if (i == frame->return_register && count == 0 && operations) /* undefined */
            return FRAME_OUTERMOST;
        if (count && i != DWARF_STACK_POINTER && !reduce(operations, count, true, &frame->rules[i]))
            return FRAME_UNREADABLE;
    }
    return FRAME_ORDINARY;
}

static const struct frame *frame_at(const struct traced_module *module, uint64_t address)
{
    static struct zone zone;
    static struct table frames;
    Dwarf_Frame *row = NULL;

    if (!frames.zone)
        frames = KEYED_TABLE(&zone, struct frame, kind);
    struct frame *frame =
        checked(table_intern(&frames, &(struct frame){.module = module, .address = address}));
    if (frame->kind == FRAME_NEW) {
        bool is_covered = dwarf_cfi_addrframe(module->unwind_data, address, &row) == 0;
        frame->kind = is_covered ? read_rules(frame, row) : FRAME_UNREADABLE;
        free(row);
    }
    return frame;
}

static bool evaluate(struct walk *walk, struct rule rule, uint64_t *value)
{
    *value = walk->values[rule.base] + (uint64_t)(int64_t)rule.offset;
    for (unsigned i = 0; i < rule.loads; i++) {
        uint64_t block = *value / BLOCK_SIZE * BLOCK_SIZE;
        if (!block || *value % sizeof *value != 0 ||
            (block != walk->block_address &&
             !tracee_read(walk->tid, block, walk->block, BLOCK_SIZE)))
            return false;
        walk->block_address = block;
        *value = walk->block[*value % BLOCK_SIZE / sizeof *value];
    }
    return true;
}

static bool step(struct walk *walk, const struct frame *frame)
{
    uint64_t callers[DWARF_REGISTERS];

    if (frame->kind != FRAME_ORDINARY ||
        !evaluate(walk, frame->rules[FRAME_ADDRESS], &walk->values[FRAME_ADDRESS]))
        return false;
    for (int i = 0; i < DWARF_REGISTERS; i++)
        if (!evaluate(walk, frame->rules[i], &callers[i]))
            return false;
    for (int i = 0; i < DWARF_REGISTERS; i++)
        walk->values[i] = callers[i];
    return true;
}

/* What is at an address. `function` is NULL unless it is instrumented. */
struct spot {
    const struct code_range *range;
    const struct description *description;
    const struct module_function *function;
};

static struct spot spot_at(const struct walk *walk, uint64_t address)
{
    struct spot spot = {.range = code_map_find(walk->map, address)};

    if (!spot.range)
        return spot;
    spot.description = stored_description(spot.range->module, walk->directory);
    spot.function = function_containing(spot.description, address - spot.range->bias);
    if (!is_instrumented(spot.function))
        spot.function = NULL;
    return spot;
}

static const struct module_site *last_site(const struct spot *spot, uint64_t address)
{
    const struct module_site *site = find_at_or_before(
        spot->description->sites, spot->description->site_count, sizeof *site, address);
    return site && site->address >= spot->function->address ? site : NULL;
}

/* The function's site, if it has just one. */
static const struct module_site *only_site(const struct spot *spot)
{
    const struct module_site *site =
        last_site(spot, spot->function->address + spot->function->size - 1);
    return site && !last_site(spot, site->address - 1) ? site : NULL;
}

static struct spot callee_of(const struct walk *walk, const struct spot *caller,
                             const struct module_site *site)
{
    uint64_t bias = caller->range->bias;
    uint64_t target = site->kind == SITE_DIRECT ? bias + site->target_address : 0;

    if (site->kind == SITE_IMPORT)
        tracee_read(walk->tid, bias + caller->description->imports[site->import_index].slot,
                    &target, sizeof target);
    return spot_at(walk, target);
}

/* If the call that ends at `address` went to an instrumented function, which the walk has not met,
   then that one has left by a tail call. */
static struct spot follow_tail_calls(const struct walk *walk, struct spot spot, uint64_t address)
{
    const struct module_site *site = last_site(&spot, address);

    if (!site || address - site->address >= LONGEST_DIRECT_CALL)
        return spot;
    for (unsigned steps = 0; site && steps < TAIL_CALL_LIMIT; steps++) {
        struct spot callee = callee_of(walk, &spot, site);
        if (!callee.function)
            break;
        spot = callee;
        site = only_site(&spot);
    }
    return spot;
}

static struct origin origin_of(struct spot spot)
{
    const struct module_function *source = &spot.description->functions[spot.function->source];
    return (struct origin){spot.description->strings + source->name, spot.range->module->name,
                           source->address};
}

struct origin find_origin(pid_t tid, struct code_map *map, int directory)
{
    static struct walk walk;
    const struct origin outside = {outside_origin, "", 0};
    const struct origin unknown = {unknown_origin, "", 0};
    struct user_regs_struct registers;

    if (!code_map_refresh(map, tid))
        return unknown;
    if (!map->has_instrumented_code)
        return outside;
    if (!tracee_get_registers(tid, &registers))
        return unknown;
    walk.tid = tid;
    walk.map = map;
    walk.directory = directory;
    walk.block_address = 0;
    for (int i = 0; i < DWARF_REGISTERS; i++)
        walk.values[i] = dwarf_register(&registers, i);

    uint64_t next = *program_counter(&registers);
    for (unsigned depth = 0; depth < WALK_LIMIT; depth++) {
        struct spot spot = spot_at(&walk, next - 1);
        const struct code_range *range = spot.range;
        if (!range)
            break;
        uint64_t address = next - 1 - range->bias;
        if (is_runtime_code(range->module, address))
            return (struct origin){runtime_origin, "", 0};
        if (spot.function)
            return origin_of(depth ? follow_tail_calls(&walk, spot, address) : spot);

        const struct frame *frame = frame_at(range->module, address);
        /* glibc's unwind data for clone ends just before its system call instruction. */
        if (frame->kind == FRAME_UNREADABLE && depth == 0)
            frame = frame_at(range->module, address - SYSCALL_INSTRUCTION_SIZE);
        /* The dynamic loader's entry point has no unwind data, but is an outermost frame. */
        uint64_t entry = elf64_getehdr(range->module->binary.elf)->e_entry;
        bool is_entry = frame->kind == FRAME_UNREADABLE && address - entry < ENTRY_CODE_SIZE;
        if (frame->kind == FRAME_OUTERMOST || is_entry)
            return outside;
        if (!step(&walk, frame))
            break;
        next = walk.values[frame->return_register] & CODE_ADDRESS_MASK;
    }
    return unknown;
}
