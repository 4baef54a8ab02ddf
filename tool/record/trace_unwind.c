#include "trace_unwind.h"

#include "remote_frames.h"

enum { WALK_LIMIT = 4096, TAIL_CALL_LIMIT = 8 };

const char runtime_origin[] = "<arctally>", outside_origin[] = "<outside>",
           unknown_origin[] = "<unknown>";

struct walk {
    struct remote_stack stack;
    const struct code_map *map;
    int directory;
};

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
        tracee_read(walk->stack.tid, bias + caller->description->imports[site->import_index].slot,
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
    struct remote_registers current = {0};

    if (!code_map_refresh(map, tid))
        return unknown;
    if (!map->has_instrumented_code)
        return outside;
    if (!tracee_get_registers(tid, &registers))
        return unknown;
    /* A keeper writes the runtime into its mapping with no system call of the process's. */
    if (!map->was_doubted && !code_map_find(map, *program_counter(&registers))) {
        map->is_current = false;
        map->was_doubted = code_map_refresh(map, tid);
    }
    walk.stack.tid = tid;
    walk.map = map;
    walk.directory = directory;
    walk.stack.block_address = 0;
    for (int i = 0; i < DWARF_REGISTERS; i++)
        set_register(&current, i, dwarf_register(&registers, i));

    uint64_t next = *program_counter(&registers);
    for (unsigned depth = 0; depth < WALK_LIMIT; depth++) {
        struct spot spot = spot_at(&walk, next - 1);
        const struct code_range *range = spot.range;
        if (!range)
            break;
        uint64_t address = next - 1 - range->bias;
        /* The runtime makes its calls itself. Further out, it is only passing on the program's. */
        if (depth == 0 && is_runtime_code(range->module, address))
            return (struct origin){runtime_origin, "", 0};
        if (spot.function)
            return origin_of(depth ? follow_tail_calls(&walk, spot, address) : spot);

        const struct frame *frame =
            (depth ? frame_at : frame_at_system_call)(range->module, address);
        /* The interrupted code did not lead to what a signal's handler does. */
        if (frame->kind == FRAME_OUTERMOST || frame->is_signal)
            return outside;
        if (!step_to_caller(&walk.stack, frame, &current))
            break;
        next = current.values[frame->return_register] & CODE_ADDRESS_MASK;
    }
    return unknown;
}
