#include "looks.h"

#include "arena_peek.h"
#include "causes.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

/* A new program's mappings change fast, and an old one's seldom. */
enum {
    FIRST_MAP_PERIOD_NS = 2000000,
    LAST_MAP_PERIOD_NS = 1000000000,
    STRAY_MAP_PERIOD_NS = 50000000
};

static void refresh_map(struct outlook *outlook, struct process *process)
{
    process->map.is_current = false;
    code_map_refresh(&process->map, process->reader);
    process->map_time = outlook->now_ns;
    for (size_t i = 0; i < process->map.count; i++)
        if (process->map.ranges[i].module->inode == process->program_inode ||
            (!i && !process->executable))
            process->executable =
                record_module(&outlook->record, process->map.ranges[i].module, true);
}

void look_at_process(struct outlook *outlook, const struct thread *thread)
{
    struct process *process = thread->process;
    struct stat program = {0};
    char path[64];

    if (process->round == outlook->round)
        return;
    process->round = outlook->round;
    process->reader = thread->tid;
    snprintf(path, sizeof path, "/proc/%d/exe", thread->tid);
    if (stat(path, &program) == 0 && program.st_ino != process->program_inode) {
        process->program_inode = program.st_ino;
        process->map_period = process->executable = 0;
    }
    bool is_due = outlook->now_ns - process->map_time >= process->map_period;
    if (is_due) {
        refresh_map(outlook, process);
        process->map_period =
            min_of(max_of(2 * process->map_period, FIRST_MAP_PERIOD_NS), LAST_MAP_PERIOD_NS);
    }
    peek_at_arena(process, outlook->record.directory, &outlook->subjects,
                  is_due || process->has_new_thread);
    process->has_new_thread = false;
}

/* A kernel without these figures shows zeros, or has no such file. */
static bool read_schedule(struct thread *thread, struct schedule *schedule)
{
    char text[96], *at = text;

    read_thread_file(thread, SCHEDULE_FILE, text, sizeof text);
    schedule->running_ns = strtoull(at, &at, 10);
    schedule->runnable_ns = strtoull(at, &at, 10);
    schedule->turns = strtoull(at, &at, 10);
    return schedule->turns > 0;
}

static bool has_stood_still(const struct schedule *before, const struct schedule *now)
{
    return now->turns == before->turns && now->running_ns == before->running_ns;
}

static const char *reason_for_refusal(int error)
{
    static char scope;

    if (!scope) {
        const char *text = file_text("/proc/sys/kernel/yama/ptrace_scope");
        scope = (char)(text && text[0] ? text[0] : '0');
    }
    if (error != EPERM && error != EACCES)
        return "this kernel has no /proc/PID/task/TID/syscall";
    if (scope > '1')
        return "Yama forbids looking; set kernel.yama.ptrace_scope to 1 or 0, or at 2 record as "
               "root";
    return scope == '1' ? "a process is set-id, not dumpable, or has left its parent; record as "
                          "root, or for the last set kernel.yama.ptrace_scope to 0"
                        : "a process is set-id or not dumpable, or a security policy forbids "
                          "looking; record as root, with CAP_SYS_PTRACE";
}

static void walk(struct outlook *outlook, struct blocked_thread *blocked)
{
    struct process *process = blocked->thread->process;
    struct walk_start start = {IS_BLOCKED, blocked->thread->tid, &process->map,
                               .program_counter = blocked->call.program_counter};

    set_register(&start.registers, DWARF_STACK_POINTER, blocked->call.stack_pointer);
    walk_stack(&blocked->stack, &start);
    if (blocked->stack.is_whole || blocked->stack.depth == BLOCKED_STACK_DEPTH)
        return;
    /* A map that was read just now may yet be older than the thread's code, so the look is
     * repeated. */
    if (outlook->now_ns - process->map_time <
        min_of(process->map_period, STRAY_MAP_PERIOD_NS) / 2) {
        blocked->thread->cause_due_ns =
            blocked->thread->is_looked_at_again ? 0 : outlook->now_ns + STRAY_MAP_PERIOD_NS;
        return;
    }
    refresh_map(outlook, process);
    walk_stack(&blocked->stack, &start);
}

/* Returns false if the thread moved meanwhile, since the stack may then be torn. */
static bool look_at_wait(struct outlook *outlook, struct thread *thread)
{
    static struct blocked_thread blocked;
    static struct zone names;
    static unsigned uses;
    struct schedule after;
    char text[256];

    if (!read_thread_file(thread, CALL_FILE, text, sizeof text)) {
        int error = errno;
        thread->has_ended = !is_alive(thread->tid);
        thread->is_blocked = !thread->has_ended;
        thread->lock_owner = 0;
        thread->reading = NOT_READING;
        if (thread->is_blocked)
            thread->wait_frame = record_stackless(
                &outlook->record, PLACE_UNSAMPLED,
                (struct cause){.kind = WAIT_HIDDEN, .object = reason_for_refusal(error)});
        return true;
    }
    if (!parse_blocked_call(text, &blocked.call)) {
        thread->has_ended = text[0] != 'r' && !is_alive(thread->tid);
        return true;
    }
    if (++uses % 1024 == 0)
        zone_release(&names);
    blocked.subjects = &outlook->subjects;
    blocked.thread = thread;
    blocked.directory = outlook->record.directory;
    blocked.zone = &names;
    walk(outlook, &blocked);
    struct cause cause = find_cause(&blocked, &thread->lock_owner);
    if (read_schedule(thread, &after) != (thread->schedule.turns > 0) ||
        !has_stood_still(&thread->schedule, &after))
        return false;
    thread->is_blocked = true;
    if (thread->process->seeks_readers)
        thread->reading =
            reading_of_stack(&thread->process->map, &blocked.stack, outlook->record.directory);
    thread->wait_frame = record_stack(&outlook->record, thread->process, &blocked.stack, cause);
    return true;
}

void look_at(struct outlook *outlook, struct thread *thread)
{
    enum { ATTEMPTS = 2 };
    struct schedule now;

    look_at_process(outlook, thread);
    thread->is_looked_at_again = thread->cause_due_ns && outlook->now_ns >= thread->cause_due_ns;
    thread->is_blocked &= !thread->is_looked_at_again;
    for (unsigned i = 0; i < ATTEMPTS; i++) {
        bool has_schedule = read_schedule(thread, &now);
        if (has_schedule && thread->is_blocked && has_stood_still(&thread->schedule, &now))
            return;
        thread->is_blocked = false;
        thread->cause_due_ns = 0;
        thread->schedule = has_schedule ? now : thread->schedule;
        if (look_at_wait(outlook, thread))
            return;
    }
}

void look_at_name(struct thread *thread, struct wait_record *record)
{
    struct total_thread *life = table_at(&record->lives, thread->life);
    char name[sizeof life->name + 1];

    peek_at_name(thread, record);
    if (life->arena && read_thread_file(thread, NAME_FILE, name, sizeof name))
        snprintf(life->name, sizeof life->name, "%.*s", (int)strcspn(name, "\n"), name);
}

void meet_thread(struct thread *thread, struct wait_record *record, const char *label)
{
    if (thread->life != NO_INDEX)
        return;
    thread->life = record_life(record, thread);
    thread->region_path = record_region(record, label ? label : "");
    look_at_name(thread, record);
}
