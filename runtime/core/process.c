#include "process.h"

#include "gate.h"
#include "lanes.h"
#include "lib/store/arena_file.h"
#include "lib/store/directory.h"
#include "lib/store/load.h"
#include "lib/store/run_state.h"
#include "runtime/arch/arch.h"
#include "runtime/control/regions.h"
#include "runtime/control/toggle.h"
#include "runtime/count/instances.h"
#include "runtime/count/modules.h"
#include "runtime/threads.h"
#include "runtime/time/sampler.h"
#include "settings.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <termios.h>

/* pthread_atfork would drop the handler when the runtime's destructors run. */
int register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                    void *module) __asm__("__register_atfork");

struct process process;

static struct stat directory_status;
/* Until it has a lane, a process is in the state that it was given, unless an order for all
   processes has come since. */
static enum switch_state given_state;
static uint64_t given_at_order;
/* The arena's count of left or unwatched processes that this one is in, or NULL. */
static uint32_t *counted_in;

bool is_own_process(void)
{
    return SYSCALL(getpid, 0) == process.pid;
}

static void count_in(uint32_t *count)
{
    uint32_t *previous = __atomic_exchange_n(&counted_in, count, __ATOMIC_ACQ_REL);
    if (count)
        FETCH_ADD(*count, 1);
    if (previous)
        FETCH_ADD(*previous, -1);
}

void process_set_left(bool has_left)
{
    count_in(has_left ? &arena->left_processes : NULL);
}

bool process_exit(void)
{
    count_in(NULL);
    return FETCH_ADD(arena->exited_processes, 1) + 1 == LOAD(arena->processes);
}

bool is_profile_directory(int directory)
{
    return process.has_arena_file && is_open_file(directory, &directory_status);
}

int open_profile_directory(void)
{
    if (!process.has_arena_file)
        return -ENOENT;
    int fd = open_at(AT_FDCWD, settings.profile_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0 || is_profile_directory(fd))
        return fd;
    close_file(fd);
    return -ENOENT;
}

int process_obey(struct order order)
{
    int directory = order.resets ? open_profile_directory() : -1;

    order.selects = order.selects ? order.selects : lane_is_of_process;
    order.argument = process.number;
    if (directory >= 0)
        profile_begin_reset(directory);
    int error = switches_obey(order);
    if (directory >= 0)
        profile_end_reset(directory);
    close_file(directory);
    /* A lane in plain memory is out of reach. */
    return !error && order.state && process_state() != order.state ? -ENOSPC : error;
}

enum switch_state process_state(void)
{
    const struct arena_lane *lane = LOAD(process.first_lane);
    if (lane)
        return LOAD(lane->control.state);
    uint64_t order = LOAD(arena->order);
    return order == given_at_order || given_state == SWITCH_STOPPED ? given_state
                                                                    : state_ordered(order);
}

static void follow_process(struct arena_switch *control)
{
    FENCE();
    for (enum switch_state state = SWITCH_UNSET; state != process_state();)
        switch_set(control, state = process_state());
}

void process_enrol(struct arena_lane *lane)
{
    struct arena_lane *none = NULL;
    follow_process(&lane->control);
    do
        STORE(lane->region, LOAD(process.region));
    while (FENCE(), LOAD(lane->region) != LOAD(process.region));
    COMPARE_AND_SWAP(process.first_lane, none, lane);
}

void say(bool at_start_up, const char *first, const char *second)
{
    struct termios terminal;
    if (settings.is_quiet || (!at_start_up && SYSCALL(ioctl, 2, TCGETS, &terminal) != 0))
        return;

    struct iovec parts[] = {
        {"arctally: ", strlen("arctally: ")},
        {(char *)first, strlen(first)},
        {(char *)second, strlen(second)},
        {"\n", 1},
    };
    long result = SYSCALL(writev, 2, parts, COUNT_OF(parts));
    if (result == -EPIPE || result == -EFBIG) {
        /* The signal that came with it would kill the program. */
        uint64_t raised = signal_bit(result == -EPIPE ? SIGPIPE : SIGXFSZ);
        SYSCALL(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
}

static void join_arena(void)
{
    process.pid = (uint32_t)SYSCALL(getpid, 0);
    STORE(process.number, FETCH_ADD(arena->processes, 1) + 1);
}

/* The parent may switch itself, or end, as soon as fork returns. */
static void announce_child(void)
{
    uint64_t order = LOAD(arena->order);
    given_state = process_state();
    given_at_order = order;
    if (thread.forking_pid)
        return;
    STORE(arena->forked_ns, clock_ns(CLOCK_REALTIME));
    FETCH_ADD(arena->forks, 1);
}

static void continue_in_child(void)
{
    uint64_t mask = block_signals();
    process.first_lane = NULL;
    gate_forget_parent();
    modules_forget_parent();
    regions_continue_in_child();
    join_arena();
    counted_in = NULL;
    count_in(thread.forking_pid ? NULL : &arena->unwatched_processes);
    if (SYSCALL(getppid, 0) == 0) /* the parent is in another PID namespace */
        process.pid_namespace = process.number;
    settings_refresh();
    lanes_forget_parent();
    sampler_reset_clock();
    restore_signals(mask);
    thread_continue_in_child();
    FETCH_ADD(arena->forks, -1);
}

void process_before_fork(void)
{
    thread.forking_pid = 0;
    announce_child();
    thread.forking_pid = (uint32_t)SYSCALL(getpid, 0);
}

void process_after_fork(void)
{
    if (thread.forking_pid && SYSCALL(getpid, 0) != thread.forking_pid)
        continue_in_child();
    thread.forking_pid = 0;
}

static void open_store(uint64_t block_size, bool at_start_up)
{
    static struct failure failure;
    int directory = -1;

    if (settings.profile_path && settings.policy == RUN_REPLACE && settings.job &&
        run_awaits_rank(settings.profile_path, settings.job, settings.rank))
        settings.policy = RUN_JOIN;
    if (settings.profile_path)
        directory = run_begin(settings.profile_path, settings.policy, &failure);
    else
        fail(&failure, "the working directory is gone; set ARCTALLY_DIR");
    if (directory >= 0) {
        status_at(directory, "", &directory_status);
        profile_compact(directory);
    }

    int error = arena_create(directory, settings.profile_path, block_size);
    run_settle();
    process.has_arena_file = !error;
    if (error && directory >= 0) {
        profile_mark_loss(directory, error);
        fail(&failure, "%s", error_text(error));
        blame(&failure, settings.profile_path);
    }
    given_state = error ? SWITCH_UNSET : run_state(directory);
    if (!given_state)
        given_state = settings.first_state;
    close_file(directory);
    if (error)
        say(at_start_up, arena ? "counting in memory only: " : "not profiling: ", failure.message);
}

/* The arena is made before any description is read, so it is sized by the first module's code,
   which has a counter for about every 64 bytes. */
static uint64_t likely_block_size(const void *module)
{
    const struct object *object = loaded_object_at((uintptr_t)module);
    uint64_t start = 0;
    uint64_t end = 0;
    if (object)
        image_span(&object->image, PF_X, &start, &end);
    return (end - start) / 8;
}

bool process_start(const void *first_module, bool at_start_up)
{
    static bool has_tried;
    if (has_tried)
        return process.number != 0;
    has_tried = true;

    arch_init();
    process.executable = objects_init();
    if (!process.executable) {
        say(at_start_up, "not profiling: ", error_text(ENOMEM));
        return false;
    }
    settings_read(at_start_up);
    open_store(likely_block_size(first_module), at_start_up);
    if (!arena)
        return false;
    if (settings.classic_path != settings.profile_path)
        arena->flags |= ARENA_CLASSIC_BESIDE;
    arena->job = settings.job;
    follow_process(&arena->common);
    regions_init();
    settings_export();
    object_mapping(process.executable);
    record_canonical_stubs(process.executable);
    register_atfork(announce_child, NULL, continue_in_child, NULL);
    sampler_init(at_start_up);
    join_arena();
    toggle_init(at_start_up);
    return true;
}

int process_move(int directory, const char *path)
{
    int error = modules_save(directory);
    count_in(NULL);
    if (!error)
        error = arena_move(directory, path, process.number);
    if (error)
        return error;
    process.number = 1;
    process.has_arena_file = true;
    status_at(directory, "", &directory_status);
    settings_choose_directory(path);
    settings_export();
    return switches_obey((struct order){.resets = true});
}
