#include "filters.h"

#include "basics.h"

#include <linux/seccomp.h>

struct machine {
    uint32_t a, x;
    uint32_t memory[BPF_MEMWORDS];
    long number;
    const long *arguments;
};

static bool read_call(const struct machine *machine, uint32_t offset, uint32_t *word)
{
    uint32_t within = offset - (uint32_t)offsetof(struct seccomp_data, args);

    if (offset == offsetof(struct seccomp_data, nr))
        *word = (uint32_t)machine->number;
    else if (offset == offsetof(struct seccomp_data, arch))
        *word = NATIVE_AUDIT_ARCH;
    else if (machine->arguments && within < SYSTEM_CALL_ARGUMENTS * sizeof(long))
        *word = (uint32_t)((uint64_t)machine->arguments[within / 8] >> (within % 8 * 8));
    else
        return false;
    return true;
}

static bool load(const struct machine *machine, struct sock_filter step, uint32_t *word)
{
    switch (BPF_MODE(step.code)) {
    case BPF_IMM:
        *word = step.k;
        return true;
    case BPF_LEN:
        *word = sizeof(struct seccomp_data);
        return true;
    case BPF_MEM:
        *word = machine->memory[step.k % BPF_MEMWORDS];
        return true;
    case BPF_ABS:
        return read_call(machine, step.k, word);
    default:
        return false;
    }
}

static bool calculate(uint32_t *a, unsigned operation, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD:
        *a += operand;
        return true;
    case BPF_SUB:
        *a -= operand;
        return true;
    case BPF_MUL:
        *a *= operand;
        return true;
    case BPF_DIV:
        *a /= operand ? operand : 1;
        return operand != 0;
    case BPF_OR:
        *a |= operand;
        return true;
    case BPF_AND:
        *a &= operand;
        return true;
    case BPF_XOR:
        *a ^= operand;
        return true;
    case BPF_LSH:
        *a <<= operand % 32;
        return true;
    case BPF_RSH:
        *a >>= operand % 32;
        return true;
    case BPF_NEG:
        *a = -*a;
        return true;
    default:
        return false;
    }
}

/* How many instructions a jump skips. */
static uint32_t jump_distance(struct sock_filter step, uint32_t a, uint32_t operand)
{
    switch (BPF_OP(step.code)) {
    case BPF_JA:
        return step.k;
    case BPF_JEQ:
        return a == operand ? step.jt : step.jf;
    case BPF_JGT:
        return a > operand ? step.jt : step.jf;
    case BPF_JGE:
        return a >= operand ? step.jt : step.jf;
    case BPF_JSET:
        return a & operand ? step.jt : step.jf;
    default:
        return UINT32_MAX;
    }
}

static bool lets_call_run(uint32_t verdict)
{
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

bool filter_allows(const struct sock_filter *code, size_t length, long number,
                   const long *arguments)
{
    struct machine machine = {.number = number, .arguments = arguments};
    bool is_sound = true;

    for (size_t at = 0; is_sound && at < length; at++) {
        struct sock_filter step = code[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;

        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            is_sound = load(&machine, step, &machine.a);
            break;
        case BPF_LDX:
            is_sound = load(&machine, step, &machine.x);
            break;
        case BPF_ST:
            machine.memory[step.k % BPF_MEMWORDS] = machine.a;
            break;
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = machine.x;
            break;
        case BPF_ALU:
            is_sound = calculate(&machine.a, BPF_OP(step.code), operand);
            break;
        case BPF_JMP:
            at += jump_distance(step, machine.a, operand);
            break;
        case BPF_RET:
            return lets_call_run(BPF_RVAL(step.code) == BPF_A ? machine.a : step.k);
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                machine.x = machine.a;
            else
                machine.a = machine.x;
            break;
        }
    }
    return false;
}
