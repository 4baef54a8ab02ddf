#include "blocked_stack.h"

#include "lib/profile/stack.h"
#include "tool/util/memory.h"

enum { SEARCH_BYTES = 4 << 20, SECOND_THOUGHT_BYTES = 64 << 10, MOST_GUESSES = 2048 };
enum { WALK_LIMIT = 1 << 15 };

/* How well a call fits the frame below it. One of another function may have gone on by a tail call.
 */
enum fit { FITS, IS_INDIRECT, IS_OF_ANOTHER, IS_NO_CALL };

struct walk {
    struct remote_stack stack;
    const struct code_map *map;
};

struct cursor {
    struct remote_registers registers;
    uint64_t address;
};

/* What earlier walks have learned of an address. */
struct note {
    const struct traced_module *module;
    uint64_t address;
    bool is_decoded, is_call;
    const struct traced_module *callee_module; /* NULL if the callee is unknown */
    uint64_t callee;
    /* The return address that was last found for it, and how far above the stack pointer. */
    uint64_t return_address, distance;
};

static struct note *note_at(const struct code_range *range, uint64_t address)
{
    LASTING_TABLE(notes, struct note, is_decoded);

    return record_for(&notes,
                      &(struct note){.module = range->module, .address = address - range->bias});
}

static uint64_t function_start(const struct code_range *range, uint64_t address)
{
    const struct module_function *function =
        function_containing(module_functions(range->module), address - range->bias);
    return function ? function->address : 0;
}

static void decode(const struct walk *walk, struct note *note, uint64_t call)
{
    unsigned char code[CALL_BYTES], stub[STUB_BYTES];
    uint64_t target = 0;

    note->is_decoded = tracee_read(walk->stack.tid, call + 1 - CALL_BYTES, code, CALL_BYTES);
    note->is_call = note->is_decoded && ends_in_call(code, call + 1, &target);
    if (target && tracee_read(walk->stack.tid, target, stub, sizeof stub) &&
        slot_of_stub(stub, target))
        tracee_read(walk->stack.tid, slot_of_stub(stub, target), &target, sizeof target);
    const struct code_range *range = code_map_find(walk->map, target);
    if (range && function_start(range, target) == target - range->bias) {
        note->callee_module = range->module;
        note->callee = target - range->bias;
    }
}

/* `call` is an address at the end of an instruction, and `inner` one in the frame below. */
static enum fit fit_of_call(const struct walk *walk, uint64_t call, uint64_t inner)
{
    const struct code_range *range = code_map_find(walk->map, call),
                            *inner_range = code_map_find(walk->map, inner);
    struct note *note = range ? note_at(range, call) : NULL;

    if (note && !note->is_decoded)
        decode(walk, note, call);
    if (!note || !note->is_call)
        return IS_NO_CALL;
    if (!note->callee_module || !inner_range)
        return IS_INDIRECT;
    return note->callee_module == inner_range->module &&
                   note->callee == function_start(inner_range, inner)
               ? FITS
               : IS_OF_ANOTHER;
}

static const struct frame *frame_of(const struct walk *walk, uint64_t address)
{
    const struct code_range *range = code_map_find(walk->map, address);
    return range ? frame_at(range->module, address - range->bias) : NULL;
}

static bool advance(struct walk *walk, const struct frame *frame, struct cursor *cursor)
{
    uint64_t old_top = cursor->registers.values[DWARF_STACK_POINTER];

    if (!step_to_caller(&walk->stack, frame, &cursor->registers))
        return false;
    cursor->address =
        (cursor->registers.values[frame->return_register] & CODE_ADDRESS_MASK) - !frame->is_signal;
    return frame->is_signal || cursor->registers.values[DWARF_STACK_POINTER] >= old_top;
}

/* The worst fit from here to the outermost frame. */
static enum fit fit_of_callers(struct walk *walk, struct cursor cursor)
{
    enum fit worst = FITS;

    for (unsigned i = 0; i < BLOCKED_STACK_DEPTH && worst != IS_NO_CALL; i++) {
        const struct frame *frame = frame_of(walk, cursor.address);
        uint64_t inner = cursor.address;
        if (!frame || frame->kind != FRAME_ORDINARY || frame->is_signal)
            break;
        if (!advance(walk, frame, &cursor))
            return IS_NO_CALL;
        frame = frame_of(walk, cursor.address);
        if (!(frame && frame->is_signal))
            worst = max_of(worst, fit_of_call(walk, cursor.address, inner));
    }
    return worst;
}

/* Takes the return address to be `distance` above the stack pointer. */
static enum fit try_distance(struct walk *walk, const struct frame *frame, struct cursor *cursor,
                             uint64_t distance)
{
    struct rule base = frame->rules[FRAME_ADDRESS];
    uint64_t slot = cursor->registers.values[DWARF_STACK_POINTER] + distance;

    set_register(&cursor->registers, base.base,
                 slot - (uint64_t)(int64_t)frame->rules[frame->return_register].offset -
                     (uint64_t)(int64_t)base.offset);
    return fit_of_callers(walk, *cursor);
}

/* A function that has realigned its stack keeps a copy of its return address where others have
   theirs, and its frame's address below that. */
static struct frame with_plain_base(struct frame frame)
{
    if (frame.rules[FRAME_ADDRESS].loads) {
        frame.rules[FRAME_ADDRESS].offset = 0;
        frame.rules[frame.return_register].offset = sizeof(uint64_t);
    }
    return frame;
}

/* Returns the distance to the frame's return address, or 0. Old ones lie about in unset variables,
   and may even lead on to the true callers. But then some call on the way is of another function.
 */
static uint64_t search(struct walk *walk, const struct frame *frame, struct cursor cursor)
{
    uint64_t top = cursor.registers.values[DWARF_STACK_POINTER], end = SEARCH_BYTES, word = 0,
             best = 0;
    enum fit best_fit = IS_NO_CALL;
    unsigned guesses = 0;

    for (uint64_t distance = sizeof word; distance < end && guesses < MOST_GUESSES &&
                                          read_stack_word(&walk->stack, top + distance, &word);
         distance += sizeof word) {
        enum fit own = fit_of_call(walk, (word & CODE_ADDRESS_MASK) - 1, cursor.address);
        if (own >= best_fit)
            continue;
        enum fit whole = try_distance(walk, frame, &cursor, distance);
        guesses++;
        if (whole == IS_NO_CALL)
            continue;
        if (own == FITS || whole <= IS_INDIRECT)
            return distance;
        best = distance;
        best_fit = own;
        end = distance + SECOND_THOUGHT_BYTES;
    }
    return best;
}

/* Sets the register on which the frame's address rests. */
static bool find_base(struct walk *walk, struct frame frame, struct cursor *cursor)
{
    const struct code_range *range = code_map_find(walk->map, cursor->address);
    uint64_t top = cursor->registers.values[DWARF_STACK_POINTER], word = 0;
    struct note last = *note_at(range, cursor->address);

    frame = with_plain_base(frame);
    if (last.distance && read_stack_word(&walk->stack, top + last.distance, &word) &&
        word == last.return_address &&
        try_distance(walk, &frame, cursor, last.distance) != IS_NO_CALL)
        return true;
    uint64_t distance = search(walk, &frame, *cursor);
    if (!distance)
        return false;
    try_distance(walk, &frame, cursor, distance);
    struct note *note = note_at(range, cursor->address);
    note->distance = distance;
    return read_stack_word(&walk->stack, top + distance, &note->return_address);
}

/* A leaf on AArch64 keeps its return address in a register, so its caller stays unknown. That
   caller's frame record is on top of the stack, and leads to the next function's. */
static bool skip_leaf_caller(struct walk *walk, struct cursor *cursor)
{
    uint64_t top = cursor->registers.values[DWARF_STACK_POINTER], record = 0, next = 0;

    if (!read_stack_word(&walk->stack, top, &record) ||
        !read_stack_word(&walk->stack, top + sizeof next, &next) || record <= top ||
        fit_of_call(walk, (next & CODE_ADDRESS_MASK) - 1, 0) == IS_NO_CALL)
        return false;
    cursor->address = (next & CODE_ADDRESS_MASK) - 1;
    const struct frame *frame = frame_of(walk, cursor->address);
    if (frame->kind != FRAME_ORDINARY || !frame->rules[DWARF_FRAME_POINTER].loads)
        return false;
    set_register(&cursor->registers, DWARF_FRAME_POINTER, record);
    set_register(&cursor->registers, DWARF_STACK_POINTER,
                 record - (uint64_t)((int64_t)frame->rules[DWARF_FRAME_POINTER].offset +
                                     frame->rules[FRAME_ADDRESS].offset));
    return true;
}

static bool step_by_search(struct walk *walk, struct frame frame, struct cursor *cursor)
{
    if (frame.kind != FRAME_ORDINARY)
        return false;
    struct rule result = frame.rules[frame.return_register];
    if (!result.loads && !is_known_register(&cursor->registers, result.base))
        return skip_leaf_caller(walk, cursor);
    return (is_known_register(&cursor->registers, frame.rules[FRAME_ADDRESS].base) ||
            find_base(walk, frame, cursor)) &&
           advance(walk, &frame, cursor);
}

/* Returns whether it has come to the outermost frame. */
static bool walk_frames(struct stack *frames, const struct walk_start *start)
{
    static struct walk walk;
    bool is_in_call = start->state != IS_SAMPLED;
    struct cursor cursor = {start->registers, start->program_counter - is_in_call};

    walk.stack.tid = start->tid;
    walk.stack.copy = start->copy.data;
    walk.stack.copy_size = start->copy.size;
    walk.stack.copy_address = cursor.registers.values[DWARF_STACK_POINTER];
    walk.stack.block_address = 0;
    walk.map = start->map;
    for (unsigned steps = 0; steps < WALK_LIMIT && cursor.address + 1 != 0; steps++) {
        const struct code_range *range = code_map_find(walk.map, cursor.address);
        stack_add_caller(frames, cursor.address);
        if (!range)
            return false;
        const struct frame *frame = (is_in_call && !steps ? frame_at_system_call : frame_at)(
            range->module, cursor.address - range->bias);
        if (frame->kind == FRAME_OUTERMOST || (frame->is_signal && start->state == IS_TRACED))
            return true;
        if (!(start->state == IS_BLOCKED ? step_by_search(&walk, *frame, &cursor)
                                         : advance(&walk, frame, &cursor)))
            return false;
    }
    return cursor.address + 1 == 0;
}

static void keep_ends(struct blocked_stack *stack, const uint64_t *addresses, size_t depth,
                      size_t inner, size_t outer)
{
    bool drops = depth > inner + 1 + outer;

    stack->depth = drops ? inner + 1 + outer : depth;
    memmove(stack->addresses, addresses, stack->depth * sizeof *addresses);
    if (drops) {
        memmove(stack->addresses + inner + 1, addresses + depth - outer, outer * sizeof *addresses);
        stack->addresses[inner] = PLACE_CUT_OFF;
    }
}

void drop_middle_frames(struct blocked_stack *stack, size_t inner, size_t outer)
{
    keep_ends(stack, stack->addresses, stack->depth, inner, outer);
}

void walk_stack(struct blocked_stack *stack, const struct walk_start *start)
{
    static struct stack frames;
    const size_t outer = BLOCKED_STACK_DEPTH / 4;

    stack_clear(&frames);
    stack->is_whole = walk_frames(&frames, start);
    keep_ends(stack, frames.places, frames.depth, BLOCKED_STACK_DEPTH - 1 - outer, outer);
}
