/* libdw interprets the unwind data of an address once. After that, a frame costs a look-up. */
#include "trace_unwind.h"

#include "cli.h"
#include "tracee.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    WALK_LIMIT = 4096,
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
    uint64_t values[DWARF_REGISTERS + 1];
    uint64_t block_address;
    uint64_t block[BLOCK_SIZE / sizeof(uint64_t)];
};

/* Takes the forms that compilers write. */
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
    static struct region region;
    static struct table frames;
    Dwarf_Frame *row = NULL;

    if (!frames.region)
        frames = KEYED_TABLE(&region, struct frame, kind);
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

/* If the call that returns after `address` went to an instrumented function, which the walk has
   not met, then that one has left by a tail call. */
static const struct module_function *vanished_callee(const struct description *description,
                                                     uint64_t address)
{
    const struct module_site *site =
        find_at_or_before(description->sites, description->site_count, sizeof *site, address);
    if (!site || site->kind != SITE_DIRECT || address - site->address >= LONGEST_DIRECT_CALL)
        return NULL;
    const struct module_function *callee = function_containing(description, site->target);
    return is_instrumented(callee) ? callee : NULL;
}

static bool is_origin(struct traced_module *module, uint64_t address, bool is_innermost,
                      int directory, struct origin *origin)
{
    if (is_runtime_code(module, address)) {
        *origin = (struct origin){runtime_origin, "", 0};
        return true;
    }
    const struct description *description = stored_description(module, directory);
    const struct module_function *function = function_containing(description, address);
    if (!is_instrumented(function))
        return false;

    const struct module_function *callee =
        is_innermost ? NULL : vanished_callee(description, address);
    function = &description->functions[(callee ? callee : function)->source];
    *origin =
        (struct origin){description->strings + function->name, module->name, function->address};
    return true;
}

struct origin find_origin(pid_t tid, struct code_map *map, int directory)
{
    static struct walk walk;
    const struct origin outside = {outside_origin, "", 0};
    struct origin origin = {unknown_origin, "", 0};
    struct user_regs_struct registers;

    if (!code_map_refresh(map, tid))
        return origin;
    if (!map->has_instrumented_code)
        return outside;
    if (!tracee_get_registers(tid, &registers))
        return origin;
    walk.tid = tid;
    walk.block_address = 0;
    for (int i = 0; i < DWARF_REGISTERS; i++)
        walk.values[i] = dwarf_register(&registers, i);

    uint64_t next = *program_counter(&registers);
    for (unsigned depth = 0; depth < WALK_LIMIT; depth++) {
        const struct code_range *range = code_map_find(map, next - 1);
        uint64_t address = range ? next - 1 - range->bias : 0;
        if (!range || is_origin(range->module, address, depth == 0, directory, &origin))
            break;
        const struct frame *frame = frame_at(range->module, address);
        /* glibc's unwind data for clone ends just before the instruction. */
        if (frame->kind == FRAME_UNREADABLE && depth == 0)
            frame = frame_at(range->module, address - SYSCALL_INSTRUCTION_SIZE);
        /* The dynamic loader's entry point has none. */
        uint64_t entry = elf64_getehdr(range->module->binary.elf)->e_entry;
        bool is_entry = frame->kind == FRAME_UNREADABLE && address - entry < ENTRY_CODE_SIZE;
        if (frame->kind == FRAME_OUTERMOST || is_entry)
            return outside;
        if (!step(&walk, frame))
            break;
        next = walk.values[frame->return_register] & CODE_ADDRESS_MASK;
    }
    return origin;
}
