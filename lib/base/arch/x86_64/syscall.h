#ifndef ARCTALLY_LIB_BASE_ARCH_X86_64_SYSCALL_H
#define ARCTALLY_LIB_BASE_ARCH_X86_64_SYSCALL_H

#include <linux/audit.h>

#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result = number;

    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

#endif
