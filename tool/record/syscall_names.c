#include "syscall_names.h"

#include "lib/base/system.h"

#include <sys/syscall.h>

const char *native_syscall_name(long number)
{
    static const char *const names[] = {
#define NATIVE_SYSCALL(name) [SYS_##name] = #name,
#include "host/syscall-names.inc"
    };

    return (unsigned long)number < COUNT_OF(names) && names[number] ? names[number] : "";
}
