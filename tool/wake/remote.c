#include "remote.h"

#include "tool/record/proc_files.h"
#include "tool/util/memory.h"

#include <elf.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Every process has the same vDSO. But one may have moved it, and a child of vfork that calls exec
   leaves its parent's memory open here, beside a new auxiliary vector. */
static uint64_t find_vdso(const struct remote *remote)
{
    const Elf64_Ehdr *own = (const void *)getauxval(AT_SYSINFO_EHDR);
    uint64_t address = remote_auxiliary(remote, AT_SYSINFO_EHDR);
    Elf64_Ehdr header;

    return own && remote_read(remote, address, &header, sizeof header) &&
                   memcmp(header.e_ident, own->e_ident, EI_NIDENT) == 0 &&
                   header.e_shoff == own->e_shoff
               ? address
               : 0;
}

/* The first thread's files are empty once it has ended. */
bool remote_open(struct remote *remote, struct failure *failure)
{
    remote_close(remote);
    remote->memory = open_proc_file(live_thread(remote->pid), "mem", O_RDWR);
    if (remote->memory >= 0) {
        remote->vdso = find_vdso(remote);
        return true;
    }
    if (errno == ENOENT || errno == ESRCH)
        return fail(failure, "there is no such process");
    return fail(failure,
                "%s: it takes the right to debug the process (run as root, or see "
                "kernel.yama.ptrace_scope)",
                error_text(errno));
}

void remote_close(struct remote *remote)
{
    close_file(remote->memory);
    remote->memory = -1;
}

bool remote_read(const struct remote *remote, uint64_t address, void *buffer, size_t size)
{
    return pread(remote->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

bool remote_write(const struct remote *remote, uint64_t address, const void *buffer, size_t size)
{
    return pwrite(remote->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

uint64_t remote_auxiliary(const struct remote *remote, uint64_t type)
{
    Elf64_auxv_t entries[64] = {0};
    ssize_t size =
        read_proc_file(live_thread(remote->pid), "auxv", (char *)entries, sizeof entries);

    for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

static sigjmp_buf before_job;

static void abandon_job(int signal)
{
    siglongjmp(before_job, signal);
}

bool survives_faults(void (*job)(void *), void *data)
{
    struct sigaction catching = {.sa_handler = abandon_job};
    static struct sigaction on_bus_error, on_bad_address;

    sigaction(SIGBUS, &catching, &on_bus_error);
    sigaction(SIGSEGV, &catching, &on_bad_address);
    bool has_survived = sigsetjmp(before_job, true) == 0;
    if (has_survived)
        job(data);
    sigaction(SIGBUS, &on_bus_error, NULL);
    sigaction(SIGSEGV, &on_bad_address, NULL);
    return has_survived;
}
