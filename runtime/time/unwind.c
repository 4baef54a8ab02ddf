#include "unwind.h"

#include "lib/base/hash.h"
#include "runtime/arch/detours.h"
#include "runtime/count/stub_sets.h"
#include "runtime/loader/objects.h"

enum { PAGE = 4096, EXPRESSION_STACK = 8 };

enum unwind_result { UNWIND_MORE, UNWIND_DONE, UNWIND_LOST };

#pragma GCC visibility push(hidden)
extern const char unseen_start[] __asm__("__start_arctally_unseen");
extern const char unseen_end[] __asm__("__stop_arctally_unseen");
#pragma GCC visibility pop

enum operation {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_BREGX = 0x92,
};

static bool check_range(struct unwinder *unwinder, uint64_t address, uint64_t size)
{
    if (address > UINT64_MAX - PAGE - size)
        return false;
    for (uint64_t page = address / PAGE * PAGE; page < address + size; page += PAGE) {
        if (page >= unwinder->readable_start && page < unwinder->readable_end)
            continue;
        if (!is_readable(page))
            return false;
        if (page != unwinder->readable_end)
            unwinder->readable_start = page;
        unwinder->readable_end = page + PAGE;
    }
    return true;
}

static bool read_word(struct unwinder *unwinder, uint64_t address, uint64_t *word)
{
    if (!address || !check_range(unwinder, address, sizeof *word))
        return false;
    __builtin_memcpy(word, (const void *)address, sizeof *word);
    return true;
}

static bool combine(unsigned code, uint64_t *left, uint64_t right)
{
    switch (code) {
    case OP_AND:
        *left &= right;
        return true;
    case OP_MINUS:
        *left -= right;
        return true;
    case OP_MUL:
        *left *= right;
        return true;
    case OP_PLUS:
        *left += right;
        return true;
    case OP_SHL:
        *left <<= right & 63;
        return true;
    case OP_GE:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* Returns false unless `code` is an operation that pushes a value. */
static bool read_operand(const struct unwinder *unwinder, unsigned code, struct cursor *cursor,
                         uint64_t *value)
{
    if (code >= OP_LIT0 && code < OP_LIT0 + 32) {
        *value = code - OP_LIT0;
    } else if (code >= OP_BREG0 && code < OP_BREG0 + REGISTER_COUNT) {
        *value = unwinder->registers.values[code - OP_BREG0] + (uint64_t)read_sleb128(cursor);
    } else if (code == OP_BREGX) {
        uint64_t number = read_uleb128(cursor);
        bool is_general = number < REGISTER_COUNT;
        *value = is_general ? unwinder->registers.values[number] : unwinder->vector_granules;
        *value += (uint64_t)read_sleb128(cursor);
        cursor->has_failed |=
            !is_general && (number != VECTOR_GRANULES || !unwinder->vector_granules);
    } else if (code == OP_CONSTU || code == OP_CONSTS) {
        *value = read_leb128(cursor, code == OP_CONSTS);
    } else if (code >= OP_CONST1U && code <= OP_CONST8S) {
        size_t size = (size_t)1 << ((code - OP_CONST1U) / 2);
        *value = code & 1 ? (uint64_t)read_signed(cursor, size) : read_unsigned(cursor, size);
    } else {
        return false;
    }
    return true;
}

/* Knows the operations that compilers, linkers and glibc use in unwind data. `*value` starts on the
   stack, and gets the result. */
static bool evaluate(struct unwinder *unwinder, struct cursor cursor, uint64_t *value)
{
    uint64_t stack[EXPRESSION_STACK] = {*value};
    size_t top = 0;

    while (cursor_has_more(&cursor)) {
        unsigned code = (unsigned)read_unsigned(&cursor, 1);
        uint64_t operand = stack[top];
        if (code == OP_DUP || read_operand(unwinder, code, &cursor, &operand)) {
            if (++top == EXPRESSION_STACK)
                return false;
            stack[top] = operand;
        } else if (code == OP_DEREF) {
            if (!read_word(unwinder, stack[top], &stack[top]))
                return false;
        } else if (code == OP_PLUS_UCONST) {
            stack[top] += read_uleb128(&cursor);
        } else if (top > 0 && (code == OP_DROP || combine(code, &stack[top - 1], stack[top]))) {
            top--;
        } else {
            return false;
        }
    }
    *value = stack[top];
    return !cursor.has_failed;
}

/* Leaves `*value` as it is if the rule does not say, or its memory can't be read. */
static bool apply(struct unwinder *unwinder, const struct module_image *image, struct rule rule,
                  uint64_t cfa, uint64_t *value)
{
    uint64_t result = cfa;

    switch (rule.kind) {
    case RULE_SAME:
        return true;
    case RULE_AT_OFFSET:
    case RULE_IS_OFFSET:
        result += (uint64_t)(int64_t)rule.value;
        break;
    case RULE_IN_REGISTER:
        if ((uint32_t)rule.value >= REGISTER_COUNT)
            return false;
        result = unwinder->registers.values[rule.value];
        break;
    case RULE_AT_EXPRESSION:
    case RULE_IS_EXPRESSION:
        if (!evaluate(unwinder, cfi_expression(image, rule), &result))
            return false;
        break;
    default:
        return false;
    }
    if (rule.kind == RULE_AT_OFFSET || rule.kind == RULE_AT_EXPRESSION)
        return read_word(unwinder, result, value);
    *value = result;
    return true;
}

static void lose_slots(struct unwinder *unwinder)
{
    unwinder->slot_count = NOTED_SLOTS + 1;
    unwinder->frame_pointer_slot = 0;
}

static void note_slot(struct unwinder *unwinder, uint64_t slot)
{
    if (slot && unwinder->slot_count < NOTED_SLOTS)
        unwinder->slots[unwinder->slot_count++] = slot;
    else
        lose_slots(unwinder);
}

static enum unwind_result follow_rules(struct unwinder *unwinder, const struct module_image *image,
                                       const struct frame_rules *rules)
{
    const struct registers *callee = &unwinder->registers;
    struct registers *caller = &unwinder->caller;
    uint64_t cfa = 0;

    if (rules->registers[rules->return_register].kind == RULE_UNDEFINED)
        return UNWIND_DONE;
    if (rules->cfa.kind == RULE_IS_OFFSET && rules->cfa_register >= REGISTER_COUNT)
        return UNWIND_LOST;
    uint64_t base = rules->cfa.kind == RULE_IS_OFFSET ? callee->values[rules->cfa_register] : 0;
    if (!apply(unwinder, image, rules->cfa, base, &cfa))
        return UNWIND_LOST;

    *caller = *callee;
    caller->values[STACK_POINTER] = cfa;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (rules->registers[i].kind != RULE_SAME &&
            !apply(unwinder, image, rules->registers[i], cfa, &caller->values[i]) &&
            i == rules->return_register)
            return UNWIND_LOST;
    /* The top bits may hold a signature. */
    caller->pc = place_address(caller->values[rules->return_register]);
    if (caller->pc == 0)
        return UNWIND_DONE;
    if (caller->pc == callee->pc && caller->values[STACK_POINTER] == callee->values[STACK_POINTER])
        return UNWIND_LOST;
    unwinder->registers = *caller;
    lose_slots(unwinder);
    unwinder->is_interrupted = rules->is_signal_frame;
    return UNWIND_MORE;
}

static void note_if_usual(struct cached_rules *cached)
{
    const struct frame_rules *rules = &cached->rules;
    bool is_usual = rules->cfa.kind == RULE_IS_OFFSET && rules->cfa_register < REGISTER_COUNT &&
                    !rules->is_signal_frame &&
                    rules->registers[rules->return_register].kind == RULE_AT_OFFSET;

    cached->saved = cached->depth = 0;
    for (size_t i = 0; is_usual && i < REGISTER_COUNT; i++) {
        struct rule rule = rules->registers[i];
        if (rule.kind == RULE_SAME)
            continue;
        is_usual = rule.kind == RULE_AT_OFFSET && rule.value >= -PAGE &&
                   rule.value <= -(int)sizeof(uint64_t);
        cached->saved = is_usual ? cached->saved | UINT64_C(1) << i : 0;
        cached->depth = (uint32_t)max_of(cached->depth, (uint64_t) - (int64_t)rule.value);
    }
}

/* What follow_rules does, in a quarter of the time. Returns false, with nothing changed, unless the
   walk goes on. */
static bool leave_usual_frame(struct unwinder *unwinder, const struct cached_rules *cached)
{
    const struct frame_rules *rules = &cached->rules;
    struct registers *registers = &unwinder->registers;
    uint64_t cfa = registers->values[rules->cfa_register] + (uint64_t)(int64_t)rules->cfa.value;
    uint64_t slot = cfa + (uint64_t)(int64_t)rules->registers[rules->return_register].value, pc = 0;

    if (cfa <= PAGE || cfa == registers->values[STACK_POINTER] ||
        !check_range(unwinder, cfa - cached->depth, cached->depth))
        return false;
    __builtin_memcpy(&pc, (const void *)slot, sizeof pc);
    if (!place_address(pc))
        return false;
    registers->pc = place_address(pc);
    registers->values[STACK_POINTER] = cfa;
    for (uint64_t left = cached->saved; left; left &= left - 1) {
        int number = __builtin_ctzll(left);
        __builtin_memcpy(&registers->values[number],
                         (const char *)cfa + rules->registers[number].value, sizeof pc);
    }
    if (rules->cfa_register != STACK_POINTER)
        note_slot(unwinder,
                  rules->cfa_register == FRAME_POINTER ? unwinder->frame_pointer_slot : 0);
    note_slot(unwinder, slot);
    if (cached->saved >> FRAME_POINTER & 1)
        unwinder->frame_pointer_slot =
            cfa + (uint64_t)(int64_t)rules->registers[FRAME_POINTER].value;
    unwinder->is_interrupted = false;
    return true;
}

static enum unwind_result follow_signal_context(struct unwinder *unwinder)
{
    const size_t needed = offsetof(ucontext_t, uc_mcontext) + sizeof(struct registers) + 64;
    struct registers *registers = &unwinder->registers;
    uint64_t code = 0;

    uint64_t context = read_word(unwinder, registers->pc, &code)
                           ? signal_context_address(code, registers->values[STACK_POINTER])
                           : 0;
    if (!context || !check_range(unwinder, context, needed))
        return UNWIND_LOST;
    registers_from_context(registers, (const ucontext_t *)context);
    lose_slots(unwinder);
    unwinder->is_interrupted = true;
    return UNWIND_MORE;
}

/* As at a function's first instruction. */
static const struct frame_rules frameless = {
    .cfa = {PUSHED_BY_CALL, RULE_IS_OFFSET},
    .cfa_register = STACK_POINTER,
    .return_register = RETURN_REGISTER,
    .registers[RETURN_REGISTER] = {-PUSHED_BY_CALL, PUSHED_BY_CALL ? RULE_AT_OFFSET : RULE_SAME},
};

static enum unwind_result leave_frame(struct unwinder *unwinder, const struct object *object,
                                      uint64_t pc, uint64_t place)
{
    struct cached_rules *cached = &unwinder->cache[hash_word(0, place) % CACHED_RULES];

    if (cached->place != place) {
        bool found = cfi_find_rules(&object->image, pc, &cached->rules, &unwinder->scratch);
        cached->place = found ? place : 0;
        if (found)
            note_if_usual(cached);
    }
    if (cached->place && cached->saved && leave_usual_frame(unwinder, cached))
        return UNWIND_MORE;
    if (cached->place)
        return follow_rules(unwinder, &object->image, &cached->rules);
    /* lld, mold and AArch64's linkers write no unwind data for their stubs. */
    return unwinder->is_interrupted && is_in_linker_stub(&object->image, pc - object->image.bias)
               ? follow_rules(unwinder, &object->image, &frameless)
               : follow_signal_context(unwinder);
}

void unwinder_start(struct unwinder *unwinder, const ucontext_t *context)
{
    registers_from_context(&unwinder->registers, context);
    unwinder->vector_granules = vector_granules(context);
    unwinder->is_interrupted = true;
    unwinder->readable_start = unwinder->readable_end = 0;
    unwinder->steps = 0;
}

/* Gives the current frame's place, and moves on to its caller. */
static enum unwind_result step(struct unwinder *unwinder, uint64_t *place)
{
    if (unwinder->is_interrupted && is_in_stub_header(unwinder->registers.pc))
        follow_rules(unwinder, NULL, &frameless);
    unwinder->is_interrupted |= step_out_of_stub(&unwinder->registers);
    /* A return address may be the first byte of the next function. */
    uint64_t pc = unwinder->registers.pc - !unwinder->is_interrupted;
    struct object *object = object_at(pc);
    uint32_t mapping = object ? object_mapping(object) : 0;

    if (mapping)
        *place = make_place(mapping, pc - object->image.bias);
    else
        *place =
            !object && place_address(pc) >= PLACE_FIRST_ADDRESS ? place_address(pc) : PLACE_UNKNOWN;
    return mapping ? leave_frame(unwinder, object, pc, *place) : follow_signal_context(unwinder);
}

bool unwinder_start_at_site(struct unwinder *unwinder, const struct registers *inside,
                            uint64_t site)
{
    enum { MOST_OWN_FRAMES = 8 };
    uint64_t place = 0;

    unwinder->registers = *inside;
    unwinder->vector_granules = 0;
    unwinder->steps = 0;
    lose_slots(unwinder);
    unwinder->is_interrupted = true;
    unwinder->readable_start = inside->values[STACK_POINTER] / PAGE * PAGE;
    unwinder->readable_end = unwinder->readable_start + PAGE;
    for (size_t i = 0; i < MOST_OWN_FRAMES && step(unwinder, &place) == UNWIND_MORE; i++)
        if (unwinder->registers.pc == site) {
            unwinder->slot_count = 0;
            return true;
        }
    return false;
}

bool unwinder_walk(struct unwinder *unwinder, struct stack *stack, unsigned most)
{
    enum unwind_result result = UNWIND_MORE;

    for (uint64_t place = 0; result == UNWIND_MORE && most--; unwinder->steps++) {
        uint64_t pc = unwinder->registers.pc;
        /* The program called the library's function, and knows nothing of these frames. */
        bool is_unseen = (unwinder->steps && pc == (uintptr_t)detour_return) ||
                         (pc >= (uintptr_t)unseen_start && pc < (uintptr_t)unseen_end);
        result = step(unwinder, &place);
        if (!is_unseen)
            stack_add_caller(stack, place);
    }
    if (result == UNWIND_LOST)
        stack_add_caller(stack, PLACE_CUT_OFF);
    return result == UNWIND_MORE;
}
