#include "syscall_names.h"

#include <sys/syscall.h>

const struct native_syscall native_syscalls[] = {
#define NATIVE_SYSCALL(name) {SYS_##name, #name},
#include "host/syscall-names.inc"
    {0},
};

const char *native_syscall_name(long number)
{
    for (const struct native_syscall *call = native_syscalls; call->name; call++)
        if (call->number == number)
            return call->name;
    return "";
}
