#include "tracee.h"

#include "proc_files.h"
#include "tool/util/memory.h"

#include <elf.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

bool tracee_get_registers(pid_t tid, struct user_regs_struct *registers)
{
    struct iovec part = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &part) == 0 &&
           part.iov_len == sizeof *registers;
}

bool tracee_set_registers(pid_t tid, struct user_regs_struct *registers)
{
    struct iovec part = {registers, sizeof *registers};
    return ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &part) == 0;
}

bool tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    return process_vm_readv(tid, &(struct iovec){buffer, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

bool tracee_write(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    return process_vm_writev(tid, &(struct iovec){buffer, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

pid_t tracee_process(pid_t tid)
{
    struct thread_status status;

    read_status(tid, &status);
    return status.pid ? status.pid : tid;
}

bool tracee_ignores(pid_t tid, int signal)
{
    uint64_t bit = UINT64_C(1) << (signal - 1);
    struct thread_status status;

    read_status(tid, &status);
    if (signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH)
        return !(status.caught_signals & bit);
    return status.ignored_signals & bit;
}

/* Reads in aligned pieces, since the page after the string may not be mapped. */
static bool read_path(pid_t tid, uint64_t address, char path[PATH_MAX])
{
    enum { PIECE = 256 };

    for (size_t used = 0, size = 0; used < PATH_MAX; used += size) {
        size = min_of(PIECE - (address + used) % PIECE, PATH_MAX - used);
        if (!tracee_read(tid, address + used, path + used, size))
            return false;
        if (memchr(path + used, '\0', size))
            return true;
    }
    return false;
}

bool tracee_would_lose_privileges(pid_t tid, int directory, uint64_t path_address)
{
    char name[PATH_MAX];
    struct stat status;

    if (geteuid() == 0 || !read_path(tid, path_address, name))
        return false;
    char *path = name[0] == '/'          ? format_string("/proc/%d/root%s", tid, name)
                 : directory == AT_FDCWD ? format_string("/proc/%d/cwd/%s", tid, name)
                                         : format_string("/proc/%d/fd/%d%s%s", tid, directory,
                                                         name[0] ? "/" : "", name);
    bool is_privileged = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                         access(path, X_OK) == 0 &&
                         (((status.st_mode & S_ISUID) && status.st_uid != geteuid()) ||
                          ((status.st_mode & S_ISGID) && status.st_gid != getegid()) ||
                          getxattr(path, "security.capability", NULL, 0) > 0);
    free(path);
    return is_privileged;
}

const char *native_syscall_name(long number)
{
    static const char *const names[] = {
#define NATIVE_SYSCALL(name) [SYS_##name] = #name,
#include "host/syscall-names.inc"
    };

    return (unsigned long)number < COUNT_OF(names) && names[number] ? names[number] : "";
}
