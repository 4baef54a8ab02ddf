#include "safe_point.h"

#include "tool/observe/blocked_thread.h"
#include "tool/record/remote_frames.h"
#include "tool/record/trace_restart.h"
#include "tool/util/memory.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { MOST_FRAMES = 512 };

static bool would_end_short(const struct blocked_call *call)
{
    switch (call->number) {
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
        return true;
    case SYS_recvfrom:
        return call->arguments[3] & MSG_WAITALL;
    case SYS_recvmsg:
        return call->arguments[2] & MSG_WAITALL;
    default:
        return false;
    }
}

/* The C library waits for its own locks in this way, and may hold others meanwhile. */
static bool waits_for_lock(const struct blocked_call *call)
{
    return call->number == SYS_futex && (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
           (uint32_t)call->arguments[2] == 2;
}

enum disturbance disturbance_of_stop(pid_t pid, pid_t tid)
{
    char *path = format_string("/proc/%d/task/%d/syscall", pid, tid);
    FILE *file = fopen(path, "re");
    char text[256];
    struct blocked_call call;
    bool is_blocked = file && fgets(text, sizeof text, file) && parse_blocked_call(text, &call);

    free(path);
    if (file)
        fclose(file);
    if (!is_blocked || call.number < 0)
        return NO_DISTURBANCE;
    if (would_end_short(&call) || waits_for_lock(&call))
        return TOO_MUCH;
    struct traced_call traced = {.number = (uint64_t)call.number};
    memcpy(traced.arguments, call.arguments, sizeof traced.arguments);
    return forgets_its_timeout(&traced) ? LONGER_WAIT : NO_DISTURBANCE;
}

static bool holds_needed_locks(const char *name)
{
    static const char *const names[] = {
        "malloc",      "calloc",         "realloc",         "free",
        "cfree",       "memalign",       "aligned_alloc",   "valloc",
        "fork",        "posix_memalign", "dl_iterate_phdr", "malloc_trim",
        "malloc_info", "malloc_stats",   "mallinfo",        "mallinfo2"};
    static const char *const operators[] = {"_Znw", "_Zna", "_Zdl", "_Zda"};

    name += has_prefix(name, "__libc_") ? strlen("__libc_") : strspn(name, "_") == 2 ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (has_prefix(name, operators[i]))
            return true;
    return false;
}

static bool is_unsafe_code(struct traced_module *module, uint64_t address)
{
    const struct description *functions = module->binary.elf ? module_functions(module) : NULL;
    const struct module_function *function =
        functions ? function_containing(functions, address) : NULL;

    return has_prefix(module->name, "ld-") || strstr(module->name, "malloc") ||
           is_runtime_code(module, address) ||
           (function && holds_needed_locks(functions->strings + function->name));
}

/* The C library's inner functions have no names, so a thread that is running in it is in doubt. */
static bool is_c_library(const struct traced_module *module)
{
    return has_prefix(module->name, "libc.so") || has_prefix(module->name, "libc-");
}

bool is_at_safe_point(pid_t tid, const struct code_map *map, struct user_regs_struct *registers,
                      bool is_waiting)
{
    static struct remote_stack stack;
    struct remote_registers values = {0};
    uint64_t address = *program_counter(registers) - is_waiting;

    stack.tid = tid;
    stack.block_address = 0;
    for (int number = 0; number < DWARF_REGISTERS; number++)
        set_register(&values, number, dwarf_register(registers, number));
    for (unsigned depth = 0; depth < MOST_FRAMES; depth++) {
        const struct code_range *range = code_map_find(map, address);
        if (!range)
            return depth > 0; /* nothing is known of generated code, nor of who has called it */
        if (is_unsafe_code(range->module, address - range->bias) ||
            (depth == 0 && !is_waiting && is_c_library(range->module)))
            return false;
        const struct frame *frame = frame_at(range->module, address - range->bias);
        if (frame->is_signal)
            return false;
        if (frame->kind != FRAME_ORDINARY || !step_to_caller(&stack, frame, &values))
            return true;
        address = (values.values[frame->return_register] & CODE_ADDRESS_MASK) - 1;
    }
    return true;
}
