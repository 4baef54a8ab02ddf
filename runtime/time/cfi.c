#include "cfi.h"

enum pointer_encoding {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
    ENCODING_FROM_HERE = 0x10,
    ENCODING_TABLE_ENTRY = 0x3b, /* four signed bytes from the start of .eh_frame_hdr */
};

enum instruction {
    NOP,
    SET_LOC,
    ADVANCE_LOC1,
    ADVANCE_LOC2,
    ADVANCE_LOC4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SF,
    DEF_CFA_SF,
    DEF_CFA_OFFSET_SF,
    VAL_OFFSET,
    VAL_OFFSET_SF,
    VAL_EXPRESSION,
    NEGATE_RA_STATE = 0x2d,
    ARGS_SIZE,
    ADVANCE_LOC = 0x40, /* these three hold an operand in their low six bits */
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

struct machine {
    uint64_t index; /* the address of .eh_frame_hdr */
    uint64_t code_factor, data_factor;
    unsigned pointer_encoding;
    bool has_augmentation;
    uint64_t location, pc;
    size_t remembered;
    struct frame_rules *rules;
    struct cfi_scratch *scratch;
};

static uint64_t index_address(const struct module_image *image)
{
    const Elf64_Phdr *header = image_header(image, PT_GNU_EH_FRAME);
    return header ? image->bias + header->p_vaddr : 0;
}

/* Unwind data may share a segment with code, which a program may unmap for a moment. */
static bool is_mapped(const struct module_image *image, const void *byte)
{
    return image_bytes(image, (uintptr_t)byte - image->bias, 1) != NULL;
}

/* From `address` to the end of its segment. */
static struct cursor cursor_at(const struct module_image *image, uint64_t address)
{
    const Elf64_Phdr *segment = image_segment(image, address - image->bias, PF_R);
    if (!segment || !is_mapped(image, (const void *)address))
        return (struct cursor){.has_failed = true};
    uint64_t end = image->bias + segment->p_vaddr + segment->p_memsz;
    return (struct cursor){(const unsigned char *)address, (const unsigned char *)end, false};
}

static uint64_t read_pointer(struct cursor *cursor, unsigned encoding)
{
    static const unsigned char sizes[] = {8, 0, 2, 4, 8};
    uint64_t base = (encoding & ENCODING_BASE) == ENCODING_FROM_HERE ? (uintptr_t)cursor->at : 0;
    bool is_signed = encoding & 8;
    unsigned format = encoding & 7;

    if (format >= sizeof sizes) {
        cursor->has_failed = true;
        return 0;
    }
    if (!sizes[format])
        return base + read_leb128(cursor, is_signed);
    return base + (is_signed ? (uint64_t)read_signed(cursor, sizes[format])
                             : read_unsigned(cursor, sizes[format]));
}

/* The address of the last entry that starts at or before `pc`, or 0. */
static uint64_t search_index(const struct module_image *image, uint64_t index, uint64_t pc)
{
    struct cursor cursor = cursor_at(image, index);
    uint64_t version = read_unsigned(&cursor, 1);
    unsigned frame_encoding = (unsigned)read_unsigned(&cursor, 1);
    unsigned count_encoding = (unsigned)read_unsigned(&cursor, 1);
    if (version != 1 || read_unsigned(&cursor, 1) != ENCODING_TABLE_ENTRY)
        return 0;
    read_pointer(&cursor, frame_encoding);
    uint64_t high = (uint32_t)read_pointer(&cursor, count_encoding);
    const int32_t(*table)[2] = (const void *)cursor_take(&cursor, high * sizeof *table).at;
    if (!table || !is_mapped(image, cursor.at - 1))
        return 0;

    uint64_t low = 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (index + (uint64_t)(int64_t)table[middle][0] <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + (uint64_t)(int64_t)table[low - 1][1] : 0;
}

static struct cursor entry_at(const struct module_image *image, uint64_t address)
{
    struct cursor cursor = cursor_at(image, address);
    struct cursor entry = cursor_take(&cursor, read_unsigned(&cursor, 4));
    entry.has_failed = entry.has_failed || !is_mapped(image, entry.end - 1);
    return entry;
}

static void set_rule(struct machine *machine, uint64_t number, enum rule_kind kind, uint64_t value)
{
    if (number < REGISTER_COUNT)
        machine->rules->registers[number] = (struct rule){(int32_t)value, kind};
}

static uint64_t skip_expression(const struct machine *machine, struct cursor *cursor)
{
    uint64_t offset = (uintptr_t)cursor->at - machine->index;
    cursor_take(cursor, read_uleb128(cursor));
    return offset;
}

static void set_register_rule(struct machine *machine, unsigned code, uint64_t number,
                              struct cursor *cursor)
{
    bool is_signed = code == OFFSET_EXTENDED_SF || code == VAL_OFFSET_SF;

    switch (code) {
    case RESTORE:
    case RESTORE_EXTENDED:
        if (number < REGISTER_COUNT)
            machine->rules->registers[number] = machine->scratch->initial.registers[number];
        break;
    case UNDEFINED:
    case SAME_VALUE:
        set_rule(machine, number, code == UNDEFINED ? RULE_UNDEFINED : RULE_SAME, 0);
        break;
    case REGISTER:
        set_rule(machine, number, RULE_IN_REGISTER, read_uleb128(cursor));
        break;
    case EXPRESSION:
    case VAL_EXPRESSION:
        set_rule(machine, number, code == EXPRESSION ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION,
                 skip_expression(machine, cursor));
        break;
    default:
        set_rule(machine, number,
                 code == VAL_OFFSET || code == VAL_OFFSET_SF ? RULE_IS_OFFSET : RULE_AT_OFFSET,
                 read_leb128(cursor, is_signed) * machine->data_factor);
    }
}

static void set_cfa_rule(struct machine *machine, unsigned code, struct cursor *cursor)
{
    struct frame_rules *rules = machine->rules;

    rules->cfa.kind = code == DEF_CFA_EXPRESSION ? RULE_IS_EXPRESSION : RULE_IS_OFFSET;
    if (code == DEF_CFA || code == DEF_CFA_SF || code == DEF_CFA_REGISTER) {
        uint64_t number = read_uleb128(cursor);
        rules->cfa_register = number < REGISTER_COUNT ? (uint8_t)number : REGISTER_COUNT;
    }
    if (code == DEF_CFA || code == DEF_CFA_OFFSET)
        rules->cfa.value = (int32_t)read_uleb128(cursor);
    else if (code == DEF_CFA_SF || code == DEF_CFA_OFFSET_SF)
        rules->cfa.value = (int32_t)((uint64_t)read_sleb128(cursor) * machine->data_factor);
    else if (code == DEF_CFA_EXPRESSION)
        rules->cfa.value = (int32_t)skip_expression(machine, cursor);
}

static bool execute(struct machine *machine, struct cursor *cursor)
{
    unsigned byte = (unsigned)read_unsigned(cursor, 1);
    unsigned code = byte >= ADVANCE_LOC ? byte & 0xc0 : byte;

    switch (code) {
    case NOP:
    case NEGATE_RA_STATE:
        return true;
    case ARGS_SIZE:
        read_uleb128(cursor);
        return true;
    case SET_LOC:
        machine->location = read_pointer(cursor, machine->pointer_encoding);
        return true;
    case ADVANCE_LOC:
        machine->location += (byte & 0x3f) * machine->code_factor;
        return true;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        machine->location +=
            read_unsigned(cursor, (size_t)1 << (code - ADVANCE_LOC1)) * machine->code_factor;
        return true;
    case REMEMBER_STATE:
        if (machine->remembered == REMEMBERED_STATES)
            return false;
        machine->scratch->remembered[machine->remembered++] = *machine->rules;
        return true;
    case RESTORE_STATE:
        if (machine->remembered == 0)
            return false;
        *machine->rules = machine->scratch->remembered[--machine->remembered];
        return true;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SF:
    case DEF_CFA_EXPRESSION:
        set_cfa_rule(machine, code, cursor);
        return true;
    case OFFSET:
    case RESTORE:
        set_register_rule(machine, code, byte & 0x3f, cursor);
        return true;
    default:
        if (code > VAL_EXPRESSION)
            return false;
        set_register_rule(machine, code, read_uleb128(cursor), cursor);
        return true;
    }
}

static bool run(struct machine *machine, struct cursor cursor)
{
    while (cursor_has_more(&cursor) && machine->location <= machine->pc)
        if (!execute(machine, &cursor))
            return false;
    return !cursor.has_failed;
}

/* Reads the common entry's header, and leaves `cie` at its instructions. */
static bool read_common_entry(struct machine *machine, struct cursor *cie)
{
    uint64_t id = read_unsigned(cie, 4);
    uint64_t version = read_unsigned(cie, 1);
    struct cursor letters = *cie;
    while (read_unsigned(cie, 1) != 0)
        continue;
    machine->code_factor = read_uleb128(cie);
    machine->data_factor = (uint64_t)read_sleb128(cie);
    uint64_t return_register = version == 1 ? read_unsigned(cie, 1) : read_uleb128(cie);
    machine->rules->return_register = (uint8_t)return_register;

    uint64_t letter = read_unsigned(&letters, 1);
    machine->has_augmentation = letter == 'z';
    if (id != 0 || return_register >= REGISTER_COUNT || (letter && !machine->has_augmentation))
        return false;
    struct cursor data = cursor_take(cie, machine->has_augmentation ? read_uleb128(cie) : 0);
    while (letter && (letter = read_unsigned(&letters, 1))) {
        if (letter == 'R')
            machine->pointer_encoding = (unsigned)read_unsigned(&data, 1);
        else if (letter == 'L')
            read_unsigned(&data, 1);
        else if (letter == 'P')
            read_pointer(&data, (unsigned)read_unsigned(&data, 1));
        else if (letter == 'S')
            machine->rules->is_signal_frame = true;
    }
    return !data.has_failed;
}

bool cfi_find_rules(const struct module_image *image, uint64_t pc, struct frame_rules *rules,
                    struct cfi_scratch *scratch)
{
    struct machine machine = {
        .index = index_address(image), .pc = pc, .rules = rules, .scratch = scratch};
    uint64_t address = machine.index ? search_index(image, machine.index, pc) : 0;
    if (!address)
        return false;

    struct cursor fde = entry_at(image, address);
    struct cursor cie = entry_at(image, address + 4 - read_unsigned(&fde, 4));
    *rules = (struct frame_rules){.cfa.kind = RULE_UNDEFINED};
    if (!read_common_entry(&machine, &cie))
        return false;
    uint64_t start = read_pointer(&fde, machine.pointer_encoding);
    if (pc - start >= read_pointer(&fde, machine.pointer_encoding & ENCODING_FORMAT))
        return false;
    cursor_take(&fde, machine.has_augmentation ? read_uleb128(&fde) : 0);

    machine.location = start;
    if (!run(&machine, cie))
        return false;
    scratch->initial = *rules;
    return run(&machine, fde);
}

struct cursor cfi_expression(const struct module_image *image, struct rule rule)
{
    struct cursor cursor = cursor_at(image, index_address(image) + (uint64_t)(int64_t)rule.value);
    return cursor_take(&cursor, read_uleb128(&cursor));
}
