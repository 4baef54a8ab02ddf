#include "syscall_names.h"

#include "lib/base/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>

const char *native_syscall_name(long number)
{
    static const char *const names[] = {
#define NATIVE_SYSCALL(name) [SYS_##name] = #name,
#include "host/syscall-names.inc"
    };

    return (unsigned long)number < COUNT_OF(names) && names[number] ? names[number] : "";
}

struct cause syscall_cause(char buffer[SYSCALL_NAME_SIZE], uint32_t number, bool is_32_bit,
                           const char *name)
{
    if (is_32_bit || !name[0]) {
        snprintf(buffer, SYSCALL_NAME_SIZE, "%" PRIu32 "%s", number, is_32_bit ? " (32-bit)" : "");
        name = buffer;
    }
    return (struct cause){.object = name, .is_syscall = true, .syscall_number = number};
}
