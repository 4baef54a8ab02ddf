#include "remote_frames.h"

#include "tool/util/memory.h"

#include <dwarf.h>
#include <stdlib.h>

enum { ENTRY_CODE_SIZE = 128 };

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
    frame->is_signal = is_signal;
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

const struct frame *frame_at(const struct traced_module *module, uint64_t address)
{
    LASTING_TABLE(frames, struct frame, kind);
    Dwarf_Frame *row = NULL;

    struct frame *frame =
        record_for(&frames, &(struct frame){.module = module, .address = address});
    if (frame->kind == FRAME_NEW) {
        bool is_covered = dwarf_cfi_addrframe(module->unwind_data, address, &row) == 0;
        frame->kind = is_covered ? read_rules(frame, row) : FRAME_UNREADABLE;
        free(row);
        /* The dynamic loader's entry point has no unwind data. */
        if (!is_covered && address - elf64_getehdr(module->binary.elf)->e_entry < ENTRY_CODE_SIZE)
            frame->kind = FRAME_OUTERMOST;
    }
    return frame;
}

/* glibc's unwind data for clone ends just before its system call instruction. */
const struct frame *frame_at_system_call(const struct traced_module *module, uint64_t address)
{
    const struct frame *frame = frame_at(module, address);
    return frame->kind == FRAME_UNREADABLE ? frame_at(module, address - SYSCALL_INSTRUCTION_SIZE)
                                           : frame;
}

bool read_stack_word(struct remote_stack *stack, uint64_t address, uint64_t *word)
{
    uint64_t block = address / STACK_BLOCK_SIZE * STACK_BLOCK_SIZE;

    if (stack->copy) {
        uint64_t offset = address - stack->copy_address;
        bool is_within = offset < stack->copy_size && stack->copy_size - offset >= sizeof *word;
        if (is_within)
            memcpy(word, stack->copy + offset, sizeof *word);
        return is_within;
    }
    if (!block || address % sizeof *word != 0 ||
        (block != stack->block_address &&
         !tracee_read(stack->tid, block, stack->block, STACK_BLOCK_SIZE)))
        return false;
    stack->block_address = block;
    *word = stack->block[address % STACK_BLOCK_SIZE / sizeof *word];
    return true;
}

static bool evaluate(struct remote_stack *stack, const struct remote_registers *registers,
                     struct rule rule, uint64_t *value)
{
    bool is_known = is_known_register(registers, rule.base);

    *value = registers->values[rule.base] + (uint64_t)(int64_t)rule.offset;
    for (unsigned i = 0; is_known && i < rule.loads; i++)
        is_known = read_stack_word(stack, *value, value);
    return is_known;
}

bool step_to_caller(struct remote_stack *stack, const struct frame *frame,
                    struct remote_registers *registers)
{
    struct remote_registers callee = *registers, caller = {0};
    uint64_t value = 0;

    if (frame->kind != FRAME_ORDINARY ||
        !evaluate(stack, &callee, frame->rules[FRAME_ADDRESS], &value))
        return false;
    set_register(&callee, FRAME_ADDRESS, value);
    for (int i = 0; i < DWARF_REGISTERS; i++)
        if (evaluate(stack, &callee, frame->rules[i], &value))
            set_register(&caller, i, value);
    if (!is_known_register(&caller, frame->return_register))
        return false;
    *registers = caller;
    return true;
}
