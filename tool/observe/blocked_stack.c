#include "blocked_stack.h"

#include "tool/record/remote_frames.h"
#include "tool/util/memory.h"

/* A guess is judged by this many frames beyond it. */
enum { SEARCH_BYTES = 4 << 20, MOST_GUESSES = 64, CHECKED_FRAMES = 16 };
/* What speaks against a guess. A call of another function may have gone on by a tail call. */
enum { INDIRECT_DOUBT = 1, MISMATCH_DOUBT = 4, IMPOSSIBLE = 1000 };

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
    uint64_t
        callee; /* the link-time start of the function that it calls, or 0 if that is unknown */
    uint64_t distance; /* from the stack pointer to the return address, when that was last sought */
};

static struct note *note_at(const struct code_range *range, uint64_t address)
{
    static struct zone zone;
    static struct table notes;

    if (!notes.zone)
        notes = KEYED_TABLE(&zone, struct note, is_decoded);
    return checked(table_intern(
        &notes, &(struct note){.module = range->module, .address = address - range->bias}));
}

static uint64_t function_start(const struct code_range *range, uint64_t address)
{
    const struct module_function *function =
        function_containing(module_functions(range->module), address - range->bias);
    return function ? function->address : 0;
}

/* That `call`, an address at the end of an instruction, has led to the code at `inner`. */
static unsigned doubt_of_call(const struct walk *walk, uint64_t call, uint64_t inner)
{
    const struct code_range *range = code_map_find(walk->map, call),
                            *inner_range = code_map_find(walk->map, inner);
    unsigned char code[CALL_BYTES];
    uint64_t target = 0;

    if (!range)
        return IMPOSSIBLE;
    struct note *note = note_at(range, call);
    if (!note->is_decoded &&
        tracee_read(walk->stack.tid, call + 1 - CALL_BYTES, code, CALL_BYTES)) {
        note->is_decoded = true;
        note->is_call = ends_in_call(code, call + 1, &target);
        note->callee = target && function_start(range, target) == target - range->bias
                           ? target - range->bias
                           : 0;
    }
    if (!note->is_call)
        return IMPOSSIBLE;
    if (!note->callee || !inner_range)
        return INDIRECT_DOUBT;
    return range->module == inner_range->module &&
                   note->callee == function_start(inner_range, inner)
               ? 0
               : MISMATCH_DOUBT;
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

/* Old return addresses lie about in unset variables. One of those leads to callers whose calls do
   not fit, or to none. */
static unsigned doubt_of_callers(struct walk *walk, struct cursor cursor)
{
    unsigned doubt = 0;

    for (unsigned i = 0; i < CHECKED_FRAMES && doubt < IMPOSSIBLE; i++) {
        const struct frame *frame = frame_of(walk, cursor.address);
        uint64_t inner = cursor.address;
        if (frame && (frame->kind == FRAME_OUTERMOST || frame->is_signal))
            break;
        if (!frame || !advance(walk, frame, &cursor))
            return doubt + 2 * MISMATCH_DOUBT;
        unsigned more = doubt_of_call(walk, cursor.address, inner);
        frame = frame_of(walk, cursor.address + 1);
        if (!(frame && frame->is_signal))
            doubt += i > 0 && more == INDIRECT_DOUBT ? 0 : more;
    }
    return doubt;
}

/* Takes the return address to be `distance` above the stack pointer. */
static unsigned try_distance(struct walk *walk, const struct frame *frame, struct cursor *cursor,
                             uint64_t distance)
{
    struct rule base = frame->rules[FRAME_ADDRESS];
    uint64_t slot = cursor->registers.values[DWARF_STACK_POINTER] + distance;

    set_register(&cursor->registers, base.base,
                 slot - (uint64_t)(int64_t)frame->rules[frame->return_register].offset -
                     (uint64_t)(int64_t)base.offset);
    return doubt_of_callers(walk, *cursor);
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

/* Sets the register on which the frame's address rests. */
static bool find_base(struct walk *walk, struct frame frame, struct cursor *cursor)
{
    const struct code_range *range = code_map_find(walk->map, cursor->address);
    uint64_t top = cursor->registers.values[DWARF_STACK_POINTER], word = 0;
    uint64_t best = note_at(range, cursor->address)->distance;
    unsigned least = IMPOSSIBLE, guesses = 0;

    frame = with_plain_base(frame);
    if (best && try_distance(walk, &frame, cursor, best) <= INDIRECT_DOUBT)
        return true;
    for (uint64_t distance = sizeof word;
         least > 0 && guesses < MOST_GUESSES && distance < SEARCH_BYTES &&
         read_stack_word(&walk->stack, top + distance, &word);
         distance += sizeof word) {
        unsigned first = doubt_of_call(walk, (word & CODE_ADDRESS_MASK) - 1, cursor->address);
        if (first >= least)
            continue;
        unsigned doubt = try_distance(walk, &frame, cursor, distance);
        guesses += first < MISMATCH_DOUBT;
        if (doubt < least) {
            least = doubt;
            best = distance;
        }
        if (least <= INDIRECT_DOUBT)
            break;
    }
    if (least >= IMPOSSIBLE)
        return false;
    note_at(range, cursor->address)->distance = best;
    try_distance(walk, &frame, cursor, best);
    return true;
}

/* A leaf on AArch64 keeps its return address in a register, so its caller stays unknown. That
   caller's frame record is on top of the stack, and leads to the next function's. */
static bool skip_leaf_caller(struct walk *walk, struct cursor *cursor)
{
    uint64_t top = cursor->registers.values[DWARF_STACK_POINTER], record = 0, next = 0;

    if (!read_stack_word(&walk->stack, top, &record) ||
        !read_stack_word(&walk->stack, top + sizeof next, &next) || record <= top ||
        doubt_of_call(walk, (next & CODE_ADDRESS_MASK) - 1, 0) >= IMPOSSIBLE)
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

static bool step(struct walk *walk, struct frame frame, struct cursor *cursor)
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

void walk_blocked_stack(struct blocked_stack *stack, pid_t tid, const struct code_map *map,
                        uint64_t stack_pointer, uint64_t program_counter)
{
    static struct walk walk;
    struct cursor cursor = {.address = program_counter - 1};

    walk.stack.tid = tid;
    walk.stack.block_address = 0;
    walk.map = map;
    set_register(&cursor.registers, DWARF_STACK_POINTER, stack_pointer);
    stack->is_whole = false;
    for (stack->depth = 0; stack->depth < BLOCKED_STACK_DEPTH;) {
        const struct code_range *range = code_map_find(map, cursor.address);
        stack->addresses[stack->depth++] = cursor.address;
        if (!range)
            return;
        const struct frame *frame = (stack->depth > 1 ? frame_at : frame_at_system_call)(
            range->module, cursor.address - range->bias);
        stack->is_whole = frame->kind == FRAME_OUTERMOST;
        if (!step(&walk, *frame, &cursor))
            return;
        stack->is_whole = cursor.address + 1 == 0;
        if (stack->is_whole)
            return;
    }
}
