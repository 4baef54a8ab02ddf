/* x15 to x17 and the flags are free in a stub. That of an indirect call finds its target in x16,
   and has x13 and x14 too. */
#include "runtime/arch/stubs.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define BRANCH_IF_X16_IS_ZERO 0xb4000010U
#define BRANCH_IF_UNEQUAL 0x54000001U
#define PUSH_SCRATCH 0xa9be43efU /* stp x15, x16, [sp, -32]! */
#define POP_SCRATCH 0xa8c243efU  /* ldp x15, x16, [sp], 32 */

enum { X13 = 13, X14, X15, X16, X17, LINK = RETURN_REGISTER };
enum { SCRATCH_FRAME = 32 };
/* The header has a stub for each trampoline, with that one's address after it. */
enum { FIND_BLOCK = 0, COUNT_CALL = 24 };

#define BUCKET(field) (sizeof(struct graph_table) + offsetof(struct graph_chain, field))

/* To an unwinder a stub is as a signal that has come at the instruction which it stands for. */
enum { PROGRAM_COUNTER = 32 };
const unsigned char stub_common_entry[STUB_COMMON_ENTRY_SIZE] = {
    1, 'z', 'R', 'S', 0, 1, 0x78, PROGRAM_COUNTER, 1, 0x1b, CFA_DEFINE, STACK_POINTER, 0};

static void resume_at(struct stub_writer *writer, uint64_t address)
{
    enum { CONSTANT = 0x0e };
    unsigned char rule[] = {CFA_VALUE_EXPRESSION, PROGRAM_COUNTER, 1 + sizeof address, CONSTANT,
                            [3 + sizeof address] = 0};

    memcpy(rule + 4, &address, sizeof address);
    put_rules(writer, rule, sizeof rule);
}

static void put(struct stub_writer *writer, uint32_t instruction)
{
    __builtin_memcpy(writer->next, &instruction, sizeof instruction);
    writer->next += sizeof instruction;
}

static bool put_branch(struct stub_writer *writer, uint32_t opcode, uint64_t target)
{
    uint32_t instruction = branch(opcode, (uintptr_t)writer->next, target);
    put(writer, instruction);
    return instruction != 0;
}

/* Returns what `land` takes. */
static uint32_t *branch_ahead(struct stub_writer *writer, uint32_t opcode)
{
    put(writer, opcode);
    return (uint32_t *)writer->next - 1;
}

static void land(const struct stub_writer *writer, uint32_t *instruction)
{
    *instruction |= (uint32_t)((uint32_t *)writer->next - instruction) << 5;
}

static void copy(struct stub_writer *writer, unsigned to, unsigned from)
{
    put(writer, 0xaa0003e0 | from << 16 | to);
}

static void set(struct stub_writer *writer, unsigned reg, uint64_t value)
{
    put(writer, 0xd2800000 | (uint32_t)(value & 0xffff) << 5 | reg); /* movz */
    for (unsigned part = 1; part < 4 && value >> 16 * part; part++)
        put(writer, 0xf2800000 | part << 21 | (uint32_t)(value >> 16 * part & 0xffff) << 5 | reg);
}

static void load_from_x16(struct stub_writer *writer, unsigned reg, uint32_t offset)
{
    put(writer, 0xf9400000 | offset / 8 << 10 | X16 << 5 | reg);
}

static void advance_x16(struct stub_writer *writer, int64_t bytes)
{
    set(writer, X17, (uint64_t)(bytes < 0 ? -bytes : bytes));
    put(writer, bytes < 0 ? 0xcb110210 : 0x8b110210); /* sub or add x16, x16, x17 */
}

/* At x16, in a way that a signal can't split. */
static void increment(struct stub_writer *writer)
{
    if (getauxval(AT_HWCAP) & HWCAP_ATOMICS) {
        set(writer, X17, 1);
        put(writer, 0xf831021f); /* stadd x17, [x16] */
        return;
    }
    put(writer, 0xc85f7e11); /* ldxr x17, [x16] */
    put(writer, 0x91000631); /* add x17, x17, 1 */
    put(writer, 0xc80f7e11); /* stxr w15, x17, [x16] */
    put(writer, 0x35ffffaf); /* cbnz w15, the load */
}

/* Loads a thread-local word into x16, and returns the branch that is taken if it is zero. */
static uint32_t *load_own(struct stub_writer *writer, int64_t slot)
{
    put(writer, 0xd53bd050); /* mrs x16, tpidr_el0 */
    set(writer, X17, (uint64_t)slot);
    put(writer, 0xf8716a10); /* ldr x16, [x16, x17] */
    return branch_ahead(writer, BRANCH_IF_X16_IS_ZERO);
}

static void call_header(struct stub_writer *writer, size_t offset)
{
    copy(writer, X15, LINK);
    PUT_RULES(writer, CFA_REGISTER, LINK, X15);
    put_branch(writer, BRANCH_AND_LINK, (uintptr_t)writer->start + offset);
    copy(writer, LINK, X15);
    PUT_RULES(writer, CFA_SAME_VALUE, LINK);
}

static void go_far(struct stub_writer *writer, void (*target)(void))
{
    put(writer, 0x58000051); /* ldr x17, the word after the branch */
    put(writer, 0xd61f0220); /* br x17 */
    put(writer, (uint32_t)(uintptr_t)target);
    put(writer, (uint32_t)((uintptr_t)target >> 32));
}

void begin_stubs(struct stub_writer *writer)
{
    writer->next = writer->start + FIND_BLOCK;
    PUT_RULES(writer, CFA_VALUE_EXPRESSION, PROGRAM_COUNTER, 2, 0x70 + LINK, 0); /* DW_OP_breg */
    set(writer, X16, writer->segment);
    go_far(writer, block_trampoline);
    writer->next = writer->start + COUNT_CALL;
    go_far(writer, pad_trampoline);
    writer->next = writer->start + STUB_HEADER_SIZE;
}

static bool write_indirect(struct stub_writer *writer, uint64_t site)
{
    copy(writer, X14, X16);
    set(writer, X13, site);
    uint32_t *if_no_table = load_own(writer, writer->table_slot);
    set(writer, X17, arctally_salt_of_site(site));
    put(writer, 0x8b0e022f | ARCTALLY_HASH_SHIFT << 10); /* add x15, x17, x14, lsl shift */
    load_from_x16(writer, X17, offsetof(struct graph_table, mask));
    put(writer, 0x8a0f022f); /* and x15, x17, x15 */
    put(writer, 0x8b0f0210); /* add x16, x16, x15 */
    load_from_x16(writer, X15, BUCKET(target));
    load_from_x16(writer, X17, BUCKET(site));
    put(writer, 0xeb0e01ff); /* cmp x15, x14 */
    put(writer, 0xfa4d0220); /* ccmp x17, x13, 0, eq */
    uint32_t *if_other = branch_ahead(writer, BRANCH_IF_UNEQUAL);
    advance_x16(writer, BUCKET(count));
    increment(writer);
    uint64_t resume = (uintptr_t)writer->next;
    copy(writer, X16, X14);
    bool reaches = put_branch(writer, BRANCH, site);

    land(writer, if_no_table);
    land(writer, if_other);
    call_header(writer, COUNT_CALL);
    put_branch(writer, BRANCH, resume);
    return reaches;
}

static bool write_counting(struct stub_writer *writer, const struct stub_plan *plan, uint64_t next)
{
    if (plan->keeps_scratch) {
        put(writer, PUSH_SCRATCH);
        PUT_RULES(writer, CFA_DEFINE_OFFSET, SCRATCH_FRAME);
        put(writer, 0xf9000bf1); /* str x17, [sp, 16] */
    }
    uint32_t *if_no_block = load_own(writer, writer->block_slot);
    advance_x16(writer, plan->counter);
    increment(writer);
    if (plan->keeps_scratch) {
        put(writer, 0xf9400bf1);
        put(writer, POP_SCRATCH);
        PUT_RULES(writer, CFA_DEFINE_OFFSET, 0);
    }
    bool reaches = put_branch(writer, BRANCH, next);

    land(writer, if_no_block);
    if (plan->keeps_scratch)
        PUT_RULES(writer, CFA_DEFINE_OFFSET, SCRATCH_FRAME);
    call_header(writer, FIND_BLOCK);
    put_branch(writer, BRANCH, (uintptr_t)(if_no_block + 1));
    if (plan->keeps_scratch)
        PUT_RULES(writer, CFA_DEFINE_OFFSET, 0);
    return reaches;
}

/* These stubs go through every pad. */
void expect_entry(const struct patch *call, const struct patch *entry)
{
    (void)call, (void)entry;
}

static uint32_t replaced(const struct patch *patch)
{
    uint32_t instruction = 0;
    memcpy(&instruction, patch->asleep, sizeof instruction);
    return instruction;
}

static bool is_tail_call(const struct patch *patch)
{
    return (replaced(patch) & ~BRANCH_DISTANCE) == BRANCH;
}

/* A veneer, if the linker has put one on the way. */
static uint64_t branch_target(const struct patch *patch)
{
    return patch_address(patch) + (uint64_t)(int64_t)((int32_t)(replaced(patch) << 6) >> 4);
}

bool write_stub(struct stub_writer *writer, const struct module_image *code,
                const struct stub_plan *plan, struct patch *patch)
{
    uint64_t address = plan->address;
    bool is_direct = plan->kind == STUB_DIRECT;
    uint32_t old = 0;

    if (is_direct && decode_call(code, address).kind == TARGET_NONE)
        return false;
    memcpy(&old, is_direct ? (const void *)address : (const unsigned char[]){PAD_BYTES},
           sizeof old);
    uint32_t replacement =
        branch(is_direct ? old & ~BRANCH_DISTANCE : BRANCH, address, (uintptr_t)writer->next);
    *patch = (struct patch){.stub = (uintptr_t)writer->next,
                            .distance = (int32_t)(address - (uintptr_t)writer->next),
                            .kind = plan->kind,
                            .size = PAD_SIZE};
    memcpy(patch->asleep, &old, sizeof old);
    memcpy(patch->awake, &replacement, sizeof replacement);
    if (!replacement)
        return false;
    resume_at(writer, is_tail_call(patch) ? branch_target(patch) : address);
    return plan->kind == STUB_INDIRECT
               ? write_indirect(writer, address + PAD_SIZE)
               : write_counting(writer, plan,
                                is_direct ? branch_target(patch) : address + PAD_SIZE);
}

void leave_stub(const struct patch *patch, struct registers *registers)
{
    const uint32_t *first = (const uint32_t *)patch->stub;
    const uint32_t *next = (const uint32_t *)registers->pc;

    if (registers->values[LINK] - patch->stub < LONGEST_STUB) /* as call_header leaves it */
        registers->values[LINK] = registers->values[X15];
    if (*first == PUSH_SCRATCH && next != first && next[-1] != POP_SCRATCH)
        registers->values[STACK_POINTER] += SCRATCH_FRAME;
    registers->pc = is_tail_call(patch) ? branch_target(patch) : patch_address(patch);
}

int code_protection(const struct module_image *image)
{
    const Elf64_Phdr *header = image_header(image, PT_GNU_PROPERTY);
    const uint32_t *words = header ? image_bytes(image, header->p_vaddr, header->p_memsz) : NULL;
    size_t count = words ? header->p_memsz / sizeof *words : 0;

    /* After the note's header and name, each property is a type, a size and a padded value. */
    for (size_t at = 4; at + 2 < count; at += 2 + (words[at + 1] + UINT64_C(7)) / 8 * 2)
        if (words[at] == GNU_PROPERTY_AARCH64_FEATURE_1_AND &&
            (words[at + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI) &&
            (getauxval(AT_HWCAP2) & HWCAP2_BTI))
            return PROT_READ | PROT_EXEC | PROT_BTI;
    return PROT_READ | PROT_EXEC;
}
