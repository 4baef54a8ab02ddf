#include "watch.h"

#include "lib/base/guest.h"
#include "lib/layout/watched.h"
#include "memory_limits.h"
#include "processes.h"
#include "runtime/core/process.h"
#include "runtime/loader/rebinding.h"
#include "sandbox.h"
#include "signals.h"
#include "thread_names.h"
#include "unwinders.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sys/prctl.h>

static const struct notice *notice_of_system_call(uint64_t number)
{
    switch (number) {
    case SYS_prctl:
        return &prctl_notice;
    case SYS_seccomp:
        return &seccomp_notice;
    case SYS_sigaltstack:
        return &signal_stack_notice;
    case SYS_rt_sigaction:
        return &raw_action_notice;
    case SYS_rt_sigprocmask:
        return &raw_signal_mask_notice;
#ifdef SYS_fork
    case SYS_fork:
        return &fork_notice;
    case SYS_vfork:
        return &vfork_notice;
#endif
    case SYS_clone:
        return &raw_clone_notice;
    case SYS_clone3:
        return &clone3_notice;
    case SYS_exit:
        return &thread_exit_notice;
    case SYS_exit_group:
        return &exit_notice;
    case SYS_execve:
        return &execve_notice;
    case SYS_execveat:
        return &execveat_notice;
    case SYS_mlockall:
        return &lock_memory_notice;
    case SYS_setrlimit:
    case SYS_prlimit64:
        return &limit_notice;
    default:
        return NULL;
    }
}

/* dladdr is asked about the library's function, and then answers as it would have for that. */
static bool before_address(struct detour *call, uint64_t *arguments)
{
    const struct rebinding *rebinding = rebinding_to(arguments[0]);

    if (rebinding)
        arguments[0] = rebinding->original;
    call->kept[0] = (uintptr_t)rebinding;
    return rebinding != NULL;
}

static void after_address(struct detour *call, const uint64_t *arguments)
{
    const struct rebinding *rebinding = (const void *)call->kept[0];
    Dl_info *info = (Dl_info *)arguments[1];

    if ((int)call->result) {
        info->dli_sname = rebinding->name;
        info->dli_saddr = (void *)rebinding->replacement;
    }
}

#ifdef ARCTALLY_STATIC
__attribute__((unused))
#endif
static const struct notice address_notice = {before_address, after_address};

static uint64_t resident_entries[2];

void watch_offer_entries(uint64_t serve, uint64_t attach)
{
    resident_entries[0] = serve;
    resident_entries[ARCTALLY_KEY_OF_ATTACH - ARCTALLY_KEY_OF_SERVE] = attach;
}

#define NOTICE_SYSTEM_CALL NULL
#define NOTICE_PRCTL &prctl_notice
#define NOTICE_THREAD_NAME &thread_name_notice
#define NOTICE_SIGNAL_STACK &signal_stack_notice
#define NOTICE_SIGNAL_MASK &signal_mask_notice
#define NOTICE_JUMP &jump_notice
#define NOTICE_FORK &fork_notice
#define NOTICE_VFORK &vfork_notice
#define NOTICE_CLONE &clone_notice
#define NOTICE_EXIT &exit_notice
#define NOTICE_EXEC &exec_notice
#define NOTICE_EXECVE &execve_notice
#define NOTICE_EXECVEAT &execveat_notice
#define NOTICE_SPAWN &spawn_notice
#define NOTICE_EXEC_LIST &exec_list_notice
#define NOTICE_EXEC_LIST_AND_ENVIRONMENT &exec_list_and_environment_notice
#define NOTICE_LOCK_MEMORY &lock_memory_notice
#define NOTICE_LIMIT &limit_notice
#define NOTICE_ACTION &action_notice
#define NOTICE_HANDLER &handler_notice
#define NOTICE_DAEMON &daemon_notice
#define NOTICE_ADDRESS &address_notice
#define NOTICE_THREAD &thread_notice
#define NOTICE_POSIX_THREAD &posix_thread_notice
#define NOTICE_C_THREAD &c_thread_notice
#define NOTICE_FIND_OBJECT &find_object_notice
#define NOTICE_LIST_OBJECTS &list_objects_notice
#define NOTICE_WHOLE_FORK &whole_fork_notice
#define NOTICE_SHELL &shell_notice
#define NOTICE_AUXILIARY &auxiliary_notice
#define AS_NOTICE(name, kind) NOTICE_##kind,

#ifdef ARCTALLY_STATIC

/* Those that the program does not call are not linked in. */
#define WEAK(variable, symbol) extern const char variable[] __asm__(symbol) __attribute__((weak));
#define DECLARE(name, kind)                                                                        \
    WEAK(real_##name, "__real_" #name) WEAK(wrap_##name, "__arctally_wrap_" #name)
#define AS_REBINDING(name, kind)                                                                   \
    {#name, (uintptr_t)real_##name, .replacement = (uintptr_t)wrap_##name},
WATCHED_IN_STATIC_LINK(DECLARE)
/* The archive defines clone itself, and so reaches the C library's by its other name. */
WEAK(library_clone, "__clone")
#define real_clone library_clone

static const struct notice *const notices[] = {WATCHED_IN_STATIC_LINK(AS_NOTICE)};
static struct rebinding rebindings[] = {WATCHED_IN_STATIC_LINK(AS_REBINDING)};

void watch_c_library(const struct link_map *member)
{
    static struct rebinding_set set = {.list = rebindings, .count = COUNT_OF(rebindings)};
    static bool is_added;

    (void)member;
    if (!is_added)
        add_rebinding_set(&set);
    is_added = true;
}

#else

#define AS_NAME(name, kind) #name,

static bool before_auxiliary(struct detour *call, uint64_t *arguments)
{
    call->kept[0] = arguments[0] - ARCTALLY_KEY_OF_SERVE;
    return call->kept[0] < COUNT_OF(resident_entries);
}

static void after_auxiliary(struct detour *call, const uint64_t *arguments)
{
    (void)arguments;
    call->result = (int64_t)resident_entries[call->kept[0]];
}

static const struct notice auxiliary_notice = {before_auxiliary, after_auxiliary};

static const struct notice *const notices[] = {WATCHED_IN_DYNAMIC_LINK(AS_NOTICE)};
enum { NAMESPACES = DETOUR_COUNT / COUNT_OF(notices) };
/* Each namespace has a C library of its own, and so its own run of detours. */
static struct rebinding rebindings[NAMESPACES * COUNT_OF(notices)];

void watch_c_library(const struct link_map *member)
{
    static const char names[][24] = {WATCHED_IN_DYNAMIC_LINK(AS_NAME)};
    static struct rebinding_set sets[NAMESPACES];
    static size_t watched;
    const struct link_map *library = watched < NAMESPACES ? find_library(member, LIBC_SO) : NULL;

    if (!library || is_rebound(library))
        return;
    size_t first = watched * COUNT_OF(names);
    size_t optional = COUNT_OF(((const char *const[]){WATCHED_IF_WOKEN_FROM_OUTSIDE(AS_NAME)}));
    for (size_t i = 0; i < COUNT_OF(names) - (process.lacks_fork_handlers ? 0 : optional); i++)
        rebindings[first + i] = (struct rebinding){
            names[i], .replacement = (uintptr_t)detours + (first + i) * DETOUR_SPACING};
    sets[watched] = (struct rebinding_set){.list = rebindings + first, .count = COUNT_OF(names)};
    rebind(library, &sets[watched++]);
}

#endif

static const struct notice *notice_of(struct detour *call, uint64_t **arguments)
{
    const struct notice *notice = notices[call->number % COUNT_OF(notices)];

    *arguments = call->registers + !notice;
    notice = notice ? notice : notice_of_system_call(call->registers[0]);
    return notice == &prctl_notice && (int)**arguments == PR_SET_NAME ? &thread_name_notice
                                                                      : notice;
}

bool detour_begin(struct detour *call)
{
    uint64_t *arguments = NULL;
    const struct notice *notice = notice_of(call, &arguments);

    call->function = rebindings[call->number].original;
    /* No system call that gives notice has a sixth argument. */
    call->stack_words = 0;
    return notice && notice->before(call, arguments);
}

void detour_end(struct detour *call)
{
    uint64_t *arguments = NULL;
    const struct notice *notice = notice_of(call, &arguments);

    notice->after(call, arguments);
}

/* The result stays unknown, so a filter is taken to be installed. */
void notice_own_instruction(const uint64_t *words)
{
    if (words[0] != SYS_seccomp && words[0] != SYS_prctl && words[0] != SYS_exit_group)
        return;
    const struct notice *notice = notice_of_system_call(words[0]);
    struct detour call = {.registers = {words[1], words[2], words[3]}};

    if (notice->before(&call, call.registers))
        notice->after(&call, call.registers);
}
