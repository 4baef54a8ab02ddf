/* A stub is entered as a function is, so r11, the flags and the red zone are free. */
#include "runtime/arch/stubs.h"

#include "lib/base/system.h"

#include <string.h>
#include <sys/mman.h>

enum {
    SHORT_JUMP = 0xeb,
    THROUGH_SLOT = 0xff,
    CALL_SLOT = 0x15,
    JUMP_REGISTER = 0xe0,
    TRAP = 0xcc
};
enum { IF_EQUAL = 0x74, IF_UNEQUAL = 0x75 };
enum { RAX = 0, RCX = 1, R11 = 11 };
enum { STUB_START_ALIGNMENT = 16 };
/* The header holds the two trampolines' addresses, and then a stub that goes to the first. */
enum { BLOCK_WORD = 0, PAD_WORD = 8, FIND_BLOCK = 16 };

#define BUCKET(field) (sizeof(struct graph_table) + offsetof(struct graph_chain, field))
#define PUT(writer, ...)                                                                           \
    put_bytes(writer, (const unsigned char[]){__VA_ARGS__},                                        \
              sizeof(const unsigned char[]){__VA_ARGS__})

const unsigned char stub_common_entry[STUB_COMMON_ENTRY_SIZE] = {1,
                                                                 'z',
                                                                 'R',
                                                                 0,
                                                                 1,
                                                                 0x78,
                                                                 RETURN_REGISTER,
                                                                 1,
                                                                 0x1b,
                                                                 CFA_DEFINE,
                                                                 STACK_POINTER,
                                                                 PUSHED_BY_CALL,
                                                                 CFA_AT_OFFSET + RETURN_REGISTER,
                                                                 1};

static inline void put_bytes(struct stub_writer *writer, const void *bytes, size_t size)
{
    __builtin_memcpy(writer->next, bytes, size);
    writer->next += size;
}

static void put_number(struct stub_writer *writer, uint64_t number)
{
    put_bytes(writer, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
}

/* The last field of an instruction. Returns whether the target is in its reach. */
static bool put_distance(struct stub_writer *writer, uint64_t target)
{
    int64_t distance = (int64_t)(target - (uintptr_t)writer->next - sizeof(uint32_t));
    put_number(writer, (uint64_t)distance);
    return distance == (int32_t)distance;
}

/* Returns what `land` takes. */
static unsigned char *branch_ahead(struct stub_writer *writer, unsigned char condition)
{
    PUT(writer, condition, 0);
    return writer->next;
}

static void land(const struct stub_writer *writer, unsigned char *branch_end)
{
    branch_end[-1] = (unsigned char)(writer->next - branch_end);
}

static void between_registers(struct stub_writer *writer, unsigned char opcode, unsigned reg,
                              unsigned other)
{
    PUT(writer, 0x48 | reg >> 3 << 2 | other >> 3, opcode, 0xc0 | (reg & 7) << 3 | (other & 7));
}

static void at_r11(struct stub_writer *writer, unsigned char opcode, unsigned reg, uint64_t offset)
{
    bool is_short = offset <= INT8_MAX;

    PUT(writer, 0x49 | reg >> 3 << 2, opcode, (is_short ? 0x43 : 0x83) | (reg & 7) << 3);
    if (is_short)
        PUT(writer, (unsigned char)offset);
    else
        put_number(writer, offset);
}

static void increment(struct stub_writer *writer, uint64_t offset)
{
    at_r11(writer, 0xff, 0, offset);
}

/* Loads a thread-local word into r11, and returns the branch that is taken if it is zero. */
static unsigned char *load_own(struct stub_writer *writer, int64_t slot)
{
    PUT(writer, 0x64, 0x4c, 0x8b, 0x1c, 0x25); /* mov %fs:slot, %r11 */
    put_number(writer, (uint64_t)slot);
    between_registers(writer, 0x85, R11, R11); /* test */
    return branch_ahead(writer, IF_EQUAL);
}

static void find_block_and_go_back(struct stub_writer *writer, unsigned char *if_no_block)
{
    land(writer, if_no_block);
    PUT(writer, CALL);
    put_distance(writer, (uintptr_t)writer->start + FIND_BLOCK);
    PUT(writer, SHORT_JUMP, (unsigned char)(if_no_block - writer->next - 2));
}

void begin_stubs(struct stub_writer *writer)
{
    const uint64_t words[] = {(uintptr_t)block_trampoline, (uintptr_t)pad_trampoline};

    writer->next = writer->start;
    put_bytes(writer, words, sizeof words);
    PUT(writer, 0x41, 0xbb); /* mov $segment, %r11d */
    put_number(writer, writer->segment);
    PUT(writer, THROUGH_SLOT, 0x25);
    put_distance(writer, (uintptr_t)writer->start + BLOCK_WORD);
    writer->next = writer->start + STUB_HEADER_SIZE;
}

/* Takes four bytes. Going straight to the target costs far less than returning to the call. The
   trap ends speculation, as in hardened code. */
static void go_on(struct stub_writer *writer, const struct stub_plan *plan)
{
    unsigned target = plan->target_register;

    if (plan->kind == STUB_LONG_CALL)
        PUT(writer, 0x40 | target >> 3, THROUGH_SLOT, JUMP_REGISTER | (target & 7), TRAP);
    else
        PUT(writer, 0xc3, TRAP, TRAP, TRAP);
}

static void probe_table(struct stub_writer *writer, const struct stub_plan *plan)
{
    uint64_t site = plan->address + (plan->kind == STUB_LONG_CALL ? 0 : PAD_SIZE);
    unsigned target = plan->target_register;
    unsigned spare = target == RAX ? RCX : RAX;

    unsigned char *if_no_table = load_own(writer, writer->table_slot);
    PUT(writer, 0x48, 0x89, 0x44 | spare << 3, 0x24, 0xf8); /* mov spare, -8(%rsp) */
    PUT(writer, 0x48 | target >> 3 << 1, 0x8d, 0x04 | spare << 3,
        ARCTALLY_HASH_SHIFT << 6 | (target & 7) << 3 | 5); /* lea salt(,target,scale), spare */
    put_number(writer, arctally_salt_of_site(site));
    at_r11(writer, 0x23, spare, offsetof(struct graph_table, mask)); /* and */
    between_registers(writer, 0x01, spare, R11);                     /* add */
    PUT(writer, 0x48, 0x8d, 0x05 | spare << 3);                      /* lea site(%rip), spare */
    put_distance(writer, site);
    at_r11(writer, 0x39, spare, BUCKET(site));              /* cmp */
    PUT(writer, 0x48, 0x8b, 0x44 | spare << 3, 0x24, 0xf8); /* mov -8(%rsp), spare */
    unsigned char *if_other_site = branch_ahead(writer, IF_UNEQUAL);
    at_r11(writer, 0x39, target, BUCKET(target));
    unsigned char *if_other_target = branch_ahead(writer, IF_UNEQUAL);
    at_r11(writer, 0x83, 7, BUCKET(count)); /* cmp */
    PUT(writer, ARCTALLY_CALLS_BEFORE_CACHING);
    unsigned char *if_busy = branch_ahead(writer, IF_EQUAL);
    increment(writer, BUCKET(count));
    go_on(writer, plan);

    land(writer, if_no_table);
    land(writer, if_other_site);
    land(writer, if_other_target);
    land(writer, if_busy);
    between_registers(writer, 0x89, target, R11);
    PUT(writer, THROUGH_SLOT, CALL_SLOT);
    put_distance(writer, (uintptr_t)writer->start + PAD_WORD);
    go_on(writer, plan);
    put_bytes(writer, &site, sizeof site); /* for pad_trampoline */
}

static void write_indirect(struct stub_writer *writer, const struct stub_plan *plan)
{
    unsigned char *if_no_block = load_own(writer, writer->block_slot);
    at_r11(writer, 0x39, plan->target_register, plan->counter);
    unsigned char *if_not_cached = branch_ahead(writer, IF_UNEQUAL);
    increment(writer, plan->counter + sizeof(uint64_t));
    go_on(writer, plan);
    find_block_and_go_back(writer, if_no_block);
    land(writer, if_not_cached);
    probe_table(writer, plan);
}

/* Returns the branch that is taken unless the four bytes at `address` are these. */
static unsigned char *compare_code(struct stub_writer *writer, uint64_t address, const void *bytes)
{
    PUT(writer, 0x81, 0x3d); /* cmpl $bytes, address(%rip) */
    put_distance(writer, address - sizeof(uint32_t));
    put_bytes(writer, bytes, sizeof(uint32_t));
    return branch_ahead(writer, IF_UNEQUAL);
}

/* Saves two jumps, and a PLT's. A breakpoint or a patch at the callee's start makes it fall
   through, and so does a slot that leads elsewhere. */
static void go_past_pad(struct stub_writer *writer, const struct stub_plan *plan,
                        struct patch *patch)
{
    unsigned char *if_other[4];
    size_t tests = 0;

    for (size_t at = 0; plan->callee_slot && at < sizeof plan->callee; at += sizeof(uint32_t))
        if_other[tests++] =
            compare_code(writer, plan->callee_slot + at, (const char *)&plan->callee + at);
    if (plan->callee_pad > plan->callee)
        if_other[tests++] = compare_code(writer, plan->callee, END_BRANCH);
    if_other[tests++] = compare_code(writer, plan->callee_pad, "\0\0\0");

    patch->expectation = (uint8_t)((uintptr_t)writer->next - 2 - sizeof(uint32_t) - patch->stub);
    increment(writer, plan->callee_counter);
    PUT(writer, JUMP);
    put_distance(writer, plan->callee_pad + PAD_SIZE);
    while (tests)
        land(writer, if_other[--tests]);
}

void expect_entry(const struct patch *call, const struct patch *entry)
{
    memcpy((void *)(call->stub + call->expectation), entry->awake, sizeof(uint32_t));
}

/* Counts, and goes on to `next`; or returns, if that is none. */
static bool write_counting(struct stub_writer *writer, const struct stub_plan *plan,
                           struct call_target next, struct patch *patch)
{
    if (plan->keeps_scratch) {
        PUT(writer, 0x41, 0x53); /* push %r11 */
        PUT_RULES(writer, CFA_DEFINE_OFFSET, 2 * PUSHED_BY_CALL);
    }
    unsigned char *if_no_block = load_own(writer, writer->block_slot);
    increment(writer, plan->counter);
    if (plan->keeps_scratch) {
        PUT(writer, 0x41, 0x5b);
        PUT_RULES(writer, CFA_DEFINE_OFFSET, PUSHED_BY_CALL);
    } else if (next.kind != TARGET_NONE &&
               (plan->callee_slot || (next.kind == TARGET_CODE && next.address == plan->callee)) &&
               plan->callee_pad - plan->callee <= strlen(END_BRANCH)) {
        go_past_pad(writer, plan, patch);
    }

    if (next.kind == TARGET_SLOT)
        PUT(writer, THROUGH_SLOT, 0x25);
    else
        PUT(writer, next.kind == TARGET_CODE ? JUMP : 0xc3);
    bool reaches = next.kind == TARGET_NONE || put_distance(writer, next.address);
    if (plan->keeps_scratch)
        PUT_RULES(writer, CFA_DEFINE_OFFSET, 2 * PUSHED_BY_CALL);
    find_block_and_go_back(writer, if_no_block);
    if (plan->keeps_scratch)
        PUT_RULES(writer, CFA_DEFINE_OFFSET, PUSHED_BY_CALL);
    return reaches;
}

static bool plan_direct(const struct module_image *code, uint64_t *address, struct patch *patch)
{
    *address = after_fillers(code, *address);
    const unsigned char *bytes = image_bytes(code, *address, LONGEST_PATCH - 1);
    if (!bytes || !has_full_reach(code, *address))
        return false;

    patch->size = DIRECT_CALL_SIZE + (bytes[0] == THROUGH_SLOT);
    memcpy(patch->asleep, bytes, patch->size);
    memcpy(patch->awake, bytes, patch->size);
    return true;
}

static bool is_long_jump(const struct patch *patch)
{
    return (patch->asleep[LONGEST_PATCH - 1] & ~7) == JUMP_REGISTER;
}

static bool plan_long_call(const struct module_image *code, uint64_t address, struct patch *patch)
{
    if (!is_long_call(code, address))
        return false;
    patch->size = ARCTALLY_LONG_CALL_SIZE_X86_64;
    memcpy(patch->asleep, image_bytes(code, address, patch->size), patch->size);
    patch->awake[0] = patch->asleep[0];
    patch->awake[1] = is_long_jump(patch) ? JUMP : CALL;
    return true;
}

bool write_stub(struct stub_writer *writer, const struct module_image *code,
                const struct stub_plan *plan, struct patch *patch)
{
    uint64_t address = plan->address;

    *patch = (struct patch){.kind = plan->kind,
                            .size = PAD_SIZE,
                            .asleep = {PAD_BYTES},
                            .awake = {plan->kind == STUB_ENTRY ? JUMP : CALL}};
    if (plan->kind == STUB_DIRECT && !plan_direct(code, &address, patch))
        return false;
    if (plan->kind == STUB_LONG_CALL && !plan_long_call(code, address, patch))
        return false;

    /* A call through a slot gets a slot of its own, just before its stub. */
    size_t slot_size = patch->awake[0] == THROUGH_SLOT ? sizeof patch->stub : 0;
    patch->stub = round_up((uintptr_t)writer->next + slot_size, STUB_START_ALIGNMENT);
    writer->next = (unsigned char *)patch->stub - slot_size;
    if (slot_size)
        put_bytes(writer, &patch->stub, slot_size);
    int64_t distance = (int64_t)(patch->stub - slot_size - address - patch->size);
    patch->distance = (int32_t)(address - patch->stub);
    __builtin_memcpy(patch->awake + patch->size - 4, &(int32_t){(int32_t)distance}, 4);
    if (distance != (int32_t)distance || patch_address(patch) != address)
        return false;

    if (plan->kind == STUB_INDIRECT || plan->kind == STUB_LONG_CALL) {
        write_indirect(writer, plan);
        return true;
    }
    return write_counting(writer, plan,
                          plan->kind == STUB_DIRECT ? decode_call(code, address)
                          : plan->kind == STUB_ENTRY
                              ? (struct call_target){TARGET_CODE, address + PAD_SIZE}
                              : (struct call_target){TARGET_NONE, 0},
                          patch);
}

void leave_stub(const struct patch *patch, struct registers *registers)
{
    const unsigned char *old = patch->asleep;
    uint64_t address = patch_address(patch);
    int32_t distance = 0;

    if (patch->kind == STUB_ENTRY || (patch->kind == STUB_LONG_CALL && is_long_jump(patch))) {
        registers->pc = address;
    } else if (patch->kind == STUB_LONG_CALL ||
               (patch->awake[0] == THROUGH_SLOT ? old[1] == CALL_SLOT : patch->awake[0] == CALL)) {
        registers->pc = address;
        registers->values[STACK_POINTER] += PUSHED_BY_CALL;
    } else if (old[0] == THROUGH_SLOT) {
        memcpy(&distance, old + 2, sizeof distance);
        registers->pc = *(const uint64_t *)(address + LONGEST_PATCH + (uint64_t)(int64_t)distance);
    } else {
        memcpy(&distance, old + 1, sizeof distance);
        registers->pc = address + DIRECT_CALL_SIZE + (uint64_t)(int64_t)distance;
    }
    registers->values[RETURN_REGISTER] = registers->pc; /* rip, which a PLT's unwind data reads */
}

int code_protection(const struct module_image *image)
{
    (void)image;
    return PROT_READ | PROT_EXEC;
}
