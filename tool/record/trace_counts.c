#include "trace_counts.h"

#include "lib/base/system.h"
#include "tool/observe/arena_peek.h"

#include <stdlib.h>

static void look_anew(struct outlook *outlook, struct thread *thread)
{
    outlook->round++;
    outlook->now_ns = clock_ns(CLOCK_MONOTONIC);
    look_at_process(outlook, thread);
}

uint32_t find_origin(struct outlook *outlook, struct thread *thread)
{
    struct wait_record *record = &outlook->record;

    look_anew(outlook, thread);
    if (thread->life == NO_INDEX) {
        const char *label = getenv("ARCTALLY_LABEL");
        thread->life = record_life(record, thread);
        thread->region_path = record_region(record, label ? label : "");
        look_at_name(thread, record);
    }
    peek_at_lane(thread, record);
    return record_origin(record, thread->life, thread->region_path);
}

void locate_syscall(struct outlook *outlook, struct thread *thread, struct cause call,
                    struct counted_syscall *counted)
{
    static struct blocked_stack stack;
    struct process *process = thread->process;
    struct code_map *map = &process->map;
    struct user_regs_struct registers = {0};
    struct walk_start start = {IS_TRACED, thread->tid, .map = map};

    /* The runtime makes calls of its own as it gives a thread a lane. */
    process->has_new_thread |= counted->is_runtimes && !thread->lane;
    counted->origin = find_origin(outlook, thread);
    tracee_get_registers(thread->tid, &registers);
    start.program_counter = *program_counter(&registers);
    /* A keeper writes the runtime into its mapping with no system call of the process's. */
    if (!map->was_doubted && !code_map_find(map, start.program_counter)) {
        map->is_current = false;
        map->was_doubted = code_map_refresh(map, thread->tid);
    }

    /* The runtime makes its calls itself. Further out, it is only passing on the program's. */
    const struct code_range *range = code_map_find(map, start.program_counter - 1);
    counted->is_runtimes =
        range && is_runtime_code(range->module, start.program_counter - 1 - range->bias);
    if (counted->is_runtimes) {
        counted->frame = record_stackless(&outlook->record, PLACE_RUNTIME, call);
        return;
    }
    for (int i = 0; i < DWARF_REGISTERS; i++)
        set_register(&start.registers, i, dwarf_register(&registers, i));
    walk_stack(&stack, &start);
    /* However far the walk came, no instrumented function has led to a plain program's call. */
    stack.is_whole |= map->is_current && !map->has_instrumented_code;
    counted->frame = record_stack(&outlook->record, process, &stack, call);
}

void count_syscall(struct outlook *outlook, struct counted_syscall *counted)
{
    struct wait_record *record = &outlook->record;
    uint32_t frame = counted->frame;

    if (!counted->has_returned)
        return;
    if (counted->has_failed) {
        struct cause failure = cause_of_frame(record, frame);
        failure.has_failed = true;
        frame = record_again(record, frame, failure);
    }
    record_time(record, counted->origin, frame, counted->nanoseconds, 1);
    counted->nanoseconds = 0;
    counted->has_returned = false;
}
