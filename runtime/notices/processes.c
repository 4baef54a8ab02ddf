#include "processes.h"

#include "runtime/core/gate.h"
#include "runtime/core/inherited_filters.h"
#include "runtime/core/lent_environment.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/thread.h"
#include "runtime/count/instances.h"
#include "runtime/count/modules.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/meters/heap.h"
#include "runtime/time/sampler.h"
#include "runtime/time/sampler_memory.h"

#include <linux/sched.h>
#include <sys/single_threaded.h>

static void record_leaving(void *unused)
{
    (void)unused;
    sampler_prepare_exec();
    if (thread.lane && process_state() != SWITCH_STOPPED)
        sampler_settle(thread.lane);
    for (struct object *object = all_objects(); object; object = object->next) {
        const struct attachment *attachment = LOAD(object->attachment);
        if (attachment)
            instance_refresh(attachment->instance, object, attachment->description);
    }
    heap_note_end();
    process_set_left(true);
}

/* Returns whether this is the process that is being profiled, and not a child of vfork. */
static bool prepare_to_leave(bool is_cramped)
{
    if (!is_own_profiled_process())
        return false;
    if (gate_enter()) {
        call_with_room(record_leaving, NULL, is_cramped);
        gate_leave();
    }
    return true;
}

static bool before_exec(struct detour *call, uint64_t *arguments)
{
    (void)arguments;
    call->kept[0] = prepare_to_leave(false);
    call->kept[1] = guard_is_in_child();
    guard_set_in_child(false); /* the parent goes on next */
    return true;
}

static void after_exec(struct detour *call, const uint64_t *arguments)
{
    (void)arguments;
    guard_set_in_child(call->kept[1]);
    if (call->kept[0])
        process_set_left(false);
}

static void pass_on_filters(uint64_t *environment)
{
    char **entries = (char **)*environment;

    *environment =
        (uintptr_t)with_filters(summons.is_dismissed ? entries : with_lent_variable(entries));
}

static bool before_shell(struct detour *call, uint64_t *arguments)
{
    (void)call, (void)arguments;
    if (!summons.is_dismissed)
        lend_environment();
    return !summons.is_dismissed;
}

static void after_shell(struct detour *call, const uint64_t *arguments)
{
    (void)call, (void)arguments;
    take_back_environment();
}

/* A child of vfork would leave its parent with the copy. Its program is left to the keeper. */
static bool before_plain_exec(struct detour *call, uint64_t *arguments)
{
    if (!guard_is_in_child())
        before_shell(call, arguments);
    return before_exec(call, arguments);
}

static void after_plain_exec(struct detour *call, const uint64_t *arguments)
{
    take_back_environment();
    after_exec(call, arguments);
}

static bool before_execve(struct detour *call, uint64_t *arguments)
{
    pass_on_filters(&arguments[2]);
    return before_exec(call, arguments);
}

static bool before_execveat(struct detour *call, uint64_t *arguments)
{
    pass_on_filters(&arguments[3]);
    return before_exec(call, arguments);
}

static bool before_spawn(struct detour *call, uint64_t *arguments)
{
    (void)call;
    pass_on_filters(&arguments[5]);
    return false;
}

static uint64_t *argument_at(struct detour *call, size_t index)
{
    return index < REGISTER_ARGUMENTS ? &call->registers[index]
                                      : &call->stack[index - REGISTER_ARGUMENTS];
}

/* The list ends with NULL, which an environment may follow. */
static bool before_exec_of_list(struct detour *call, bool has_environment)
{
    size_t last = 2;

    while (*argument_at(call, 1) && *argument_at(call, last))
        last++;
    if (has_environment)
        pass_on_filters(argument_at(call, ++last));
    call->stack_words = last + 1 - min_of(last + 1, REGISTER_ARGUMENTS);
    return has_environment ? before_exec(call, NULL) : before_plain_exec(call, NULL);
}

static bool before_exec_list(struct detour *call, uint64_t *arguments)
{
    (void)arguments;
    return before_exec_of_list(call, false);
}

static bool before_exec_list_and_environment(struct detour *call, uint64_t *arguments)
{
    (void)arguments;
    return before_exec_of_list(call, true);
}

static bool before_exit(struct detour *call, uint64_t *arguments)
{
    before_exec(call, arguments);
    return false;
}

static bool before_thread_exit(struct detour *call, uint64_t *arguments)
{
    return __libc_single_threaded && before_exit(call, arguments);
}

const struct notice exec_notice = {before_plain_exec, after_plain_exec};
const struct notice execve_notice = {before_execve, after_exec};
const struct notice execveat_notice = {before_execveat, after_exec};
const struct notice spawn_notice = {before_spawn, NULL};
const struct notice exec_list_notice = {before_exec_list, after_plain_exec};
const struct notice shell_notice = {before_shell, after_shell};
const struct notice exec_list_and_environment_notice = {before_exec_list_and_environment,
                                                        after_exec};
const struct notice exit_notice = {before_exit, NULL};
const struct notice thread_exit_notice = {before_thread_exit, NULL};

static bool before_fork(struct detour *call, uint64_t *arguments)
{
    (void)call, (void)arguments;
    return process.number && fork_announce();
}

static void after_fork(struct detour *call, const uint64_t *arguments)
{
    (void)arguments;
    if ((int)call->result == 0)
        fork_continue_in_child(false);
    else
        fork_continue_in_parent(has_failed(call));
}

/* libc's own fork runs the program's handlers, which may have met the child first. */
static void after_whole_fork(struct detour *call, const uint64_t *arguments)
{
    if (thread.is_forking)
        after_fork(call, arguments);
}

static bool before_daemon(struct detour *call, uint64_t *arguments)
{
    call->kept[2] = process.lacks_fork_handlers && before_fork(call, arguments);
    return before_exec(call, arguments);
}

/* It returns in a child that has not left, or else because it has failed. */
static void after_daemon(struct detour *call, const uint64_t *arguments)
{
    if (call->kept[2])
        after_whole_fork(call, arguments);
    after_exec(call, arguments);
}

static bool before_vfork(struct detour *call, uint64_t *arguments)
{
    (void)call, (void)arguments;
    guard_set_in_child(true);
    return false;
}

/* A child with its own thread pointer is a thread like any other. One that runs beside its parent
   on the same thread-local storage can't be given counters of its own. */
static bool before_any_clone(struct detour *call, uint64_t flags, bool returns_here)
{
    if (!(flags & CLONE_SETTLS) && (flags & CLONE_VFORK) && (flags & CLONE_VM))
        return before_vfork(call, NULL);
    if (!(flags & (CLONE_SETTLS | CLONE_VM)) && returns_here)
        return before_fork(call, NULL);
    if (process.number && !summons.is_dismissed && !(flags & CLONE_SETTLS))
        note_loss(LOSS_CLONES, 1);
    return false;
}

static bool before_raw_clone(struct detour *call, uint64_t *arguments)
{
    return before_any_clone(call, arguments[0], !arguments[1]);
}

static bool before_clone3(struct detour *call, uint64_t *arguments)
{
    const struct clone_args *wishes = (const void *)arguments[0];

    return arguments[1] >= CLONE_ARGS_SIZE_VER0 && seems_readable(arguments[0]) &&
           seems_readable(arguments[0] + CLONE_ARGS_SIZE_VER0 - 1) &&
           before_any_clone(call, wishes->flags, !wishes->stack);
}

/* The child has a copy of its parent's stack, and so of the call. */
static int run_child(const struct detour *call)
{
    int (*function)(void *) = (int (*)(void *))call->kept[0];

    fork_continue_in_child(true);
    int status = function((void *)call->kept[1]);
    prepare_to_leave(true);
    return status;
}

static bool before_clone(struct detour *call, uint64_t *arguments)
{
    enum { FUNCTION, STACK, FLAGS, ARGUMENT, COUNT = 7 };

    if (!arguments[FUNCTION] || !before_any_clone(call, (uint32_t)arguments[FLAGS], true))
        return false;
    call->kept[0] = arguments[FUNCTION];
    call->kept[1] = arguments[ARGUMENT];
    arguments[FUNCTION] = (uintptr_t)run_child;
    arguments[ARGUMENT] = (uintptr_t)call;
    call->stack_words = COUNT - min_of(COUNT, REGISTER_ARGUMENTS);
    return true;
}

const struct notice fork_notice = {before_fork, after_fork};
const struct notice whole_fork_notice = {before_fork, after_whole_fork};
const struct notice daemon_notice = {before_daemon, after_daemon};
const struct notice vfork_notice = {before_vfork, NULL};
const struct notice clone_notice = {before_clone, after_fork};
const struct notice raw_clone_notice = {before_raw_clone, after_fork};
const struct notice clone3_notice = {before_clone3, after_fork};
