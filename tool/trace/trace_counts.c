#include "trace_counts.h"

#include "lib/base/system.h"
#include "tool/observe/arena_peek.h"

#include <stdlib.h>

void look_anew(struct outlook *outlook, struct thread *thread)
{
    outlook->round++;
    outlook->now_ns = clock_ns(CLOCK_MONOTONIC);
    look_at_process(outlook, thread);
}

/* A thread with no lane follows the main thread, or after vfork its parent's. */
static struct thread *leader_of(const struct subjects *subjects, const struct process *process)
{
    struct thread *leader = thread_numbered(subjects, process->pid);

    if (leader && !leader->lane)
        leader = thread_numbered(subjects, process->parent);
    return leader && leader->lane && leader->life != NO_INDEX &&
                   leader->process->map.arena == process->map.arena
               ? leader
               : NULL;
}

uint32_t find_origin(struct outlook *outlook, struct thread *thread)
{
    struct wait_record *record = &outlook->record;

    meet_thread(thread, record, getenv("ARCTALLY_LABEL"));
    peek_at_lane(thread, record);
    struct thread *leader = thread->lane ? NULL : leader_of(&outlook->subjects, thread->process);
    if (leader) {
        peek_at_lane(leader, record);
        thread->region_path = leader->region_path;
        thread->is_off = leader->is_off;
    }
    return record_origin(record, thread);
}

void locate_syscall(struct outlook *outlook, struct thread *thread, struct cause call,
                    struct counted_syscall *counted)
{
    static struct blocked_stack stack;
    struct process *process = thread->process;
    struct code_map *map = &process->map;
    struct user_regs_struct registers = {0};
    struct walk_start start = {IS_TRACED, thread->tid, .map = map};
    bool follows_runtime = counted->is_runtimes;

    look_anew(outlook, thread);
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
    /* The runtime makes calls of its own as it gives a thread a lane. */
    if (follows_runtime && !counted->is_runtimes && !thread->lane)
        peek_at_arena(process, outlook->record.directory, &outlook->subjects, true);
    counted->origin = find_origin(outlook, thread);
    /* However far a walk comes, no instrumented function has led to a plain program's call. */
    bool is_plain = map->is_current && !map->has_instrumented_code;
    if (thread->is_off || counted->is_runtimes || (is_plain && !range)) {
        counted->frame =
            thread->is_off
                ? NO_INDEX
                : record_stackless(&outlook->record,
                                   counted->is_runtimes ? PLACE_RUNTIME : PLACE_UNSAMPLED, call);
        return;
    }
    for (int i = 0; i < DWARF_REGISTERS; i++)
        set_register(&start.registers, i, dwarf_register(&registers, i));
    walk_stack(&stack, &start);
    stack.is_whole |= is_plain;
    counted->frame = record_stack(&outlook->record, process, &stack, call);
}

void count_syscall(struct outlook *outlook, struct counted_syscall *counted)
{
    struct wait_record *record = &outlook->record;
    uint32_t frame = counted->frame;

    if (!counted->has_returned)
        return;
    if (counted->has_failed && frame != NO_INDEX) {
        struct cause failure = cause_of_frame(record, frame);
        failure.has_failed = true;
        frame = record_again(record, frame, failure);
    }
    record_time(record, counted->origin, frame, counted->nanoseconds, 1);
    counted->nanoseconds = 0;
    counted->has_returned = false;
}
