/* Unwind data is written out byte by byte here. The opcodes and their meanings are those of DWARF
 * 5, sections 6.4.2 and 7.24, and the layout is that of the Linux Standard Base's .eh_frame and
 * .eh_frame_hdr. */
#include "unit.h"

#include "runtime/time/cfi.h"

#include <string.h>
#include <sys/mman.h>

#define BYTES(...)                                                                                 \
    ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

enum { CODE = 0x100000, CODE_SIZE = 0x20000, MOST_FUNCTIONS = 8, INDEX_HEAD = 12, PAGE = 64 << 10 };
enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, RETURN_ADDRESS = 16 };

/* What follows a CIE's ID in the output of GCC for x86-64: version 1, "zR", code factor 1, data
 * factor -8, return address in 16, four-byte relative pointers; def_cfa rsp+8; offset 16 at cfa-8.
 */
#define USUAL_CIE BYTES(1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1)

/* The index is at the start of `data`, and the entries follow it. */
static uint8_t data[1024];
static size_t size, last_cie;
static uint32_t function_count;
static Elf64_Phdr headers[2];
static struct module_image image;
static struct frame_rules rules;

static void put_word(size_t at, uint64_t value)
{
    memcpy(data + at, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static void append(struct bytes bytes)
{
    memcpy(data + size, bytes.data, bytes.size);
    size += bytes.size;
}

static void append_word(uint64_t value)
{
    put_word(size, value);
    size += sizeof(uint32_t);
}

static void start(struct bytes cie)
{
    memset(data, 0, sizeof data);
    size = function_count = 0;
    append(BYTES(1, 0x1b, 0x03, 0x3b));
    last_cie = size = INDEX_HEAD + 8 * MOST_FUNCTIONS;
    put_word(4, size - 4);
    append_word(4 + cie.size);
    append_word(0);
    append(cie);
}

/* `rest` is the augmentation data, with its length, and then the instructions. */
static void add_function(uint64_t address, uint64_t length, struct bytes rest)
{
    put_word(INDEX_HEAD + 8 * function_count, address);
    put_word(INDEX_HEAD + 8 * function_count + 4, size);
    put_word(8, ++function_count);
    append_word(12 + rest.size);
    append_word(size - last_cie);
    append_word(address - size);
    append_word(length);
    append(rest);
}

/* Loads the first `length` bytes right before a page that can't be read. */
static void load(size_t length)
{
    static char *pages;
    if (!pages) {
        pages = map_memory(2 * (size_t)PAGE);
        CU_ASSERT_FATAL(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    }
    length = round_up(length, 4);
    headers[0] =
        (Elf64_Phdr){.p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = length, .p_memsz = length};
    headers[1] = (Elf64_Phdr){.p_type = PT_GNU_EH_FRAME};
    image = (struct module_image){headers, 2, NULL, 0,
                                  (uintptr_t)memcpy(pages + PAGE - length, data, length)};
}

static void one_function(struct bytes cie, struct bytes rest)
{
    start(cie);
    add_function(CODE, CODE_SIZE, rest);
    load(size);
}

static bool find(int64_t offset)
{
    struct cfi_scratch scratch;
    return cfi_find_rules(&image, image.bias + CODE + (uint64_t)offset, &rules, &scratch);
}

static bool has_cfa(int64_t offset, unsigned number, int32_t distance)
{
    return find(offset) && rules.cfa.kind == RULE_IS_OFFSET && rules.cfa_register == number &&
           rules.cfa.value == distance;
}

static bool has_rule(unsigned number, enum rule_kind kind, int32_t value)
{
    return rules.registers[number].kind == kind && rules.registers[number].value == value;
}

static bool is_expression(struct rule rule, enum rule_kind kind, struct bytes expected)
{
    struct cursor found = cfi_expression(&image, rule);
    return rule.kind == kind && !found.has_failed &&
           (size_t)(found.end - found.at) == expected.size &&
           memcmp(found.at, expected.data, expected.size) == 0;
}

/* push %rbp; mov %rsp, %rbp; five bytes; pop %rbp; ret. readelf -wF gives the rows rsp+8 from 0,
 * rsp+16 from 1, rbp+16 from 4 and rsp+8 from 10, with rbp at c-16 from 1. */
static void a_frame_pointer_prologue_gives_the_rows_of_readelf(void)
{
    one_function(USUAL_CIE, BYTES(0, 0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6, 0x46, 0x0c, 7, 8));
    CU_ASSERT(has_cfa(0, RSP, 8) && has_rule(RBP, RULE_SAME, 0));
    CU_ASSERT(has_cfa(1, RSP, 16) && has_rule(RBP, RULE_AT_OFFSET, -16));
    CU_ASSERT(has_cfa(3, RSP, 16));
    CU_ASSERT(has_cfa(4, RBP, 16));
    CU_ASSERT(has_cfa(9, RBP, 16));
    CU_ASSERT(has_cfa(10, RSP, 8) && has_rule(RETURN_ADDRESS, RULE_AT_OFFSET, -8));
    CU_ASSERT_EQUAL(rules.return_register, RETURN_ADDRESS);
    CU_ASSERT_FALSE(rules.is_signal_frame);
}

/* advance_loc 1, advance_loc1 0x80, advance_loc2 0x100, advance_loc4 0x4000, under a code factor of
 * 4 as on AArch64. */
static void advances_are_multiplied_by_the_code_factor(void)
{
    static const int64_t starts[] = {4, 0x204, 0x604, 0x10604};

    one_function(BYTES(1, 'z', 'R', 0, 4, 0x78, 16, 1, 0x1b, 0x0c, 7, 0),
                 BYTES(0, 0x41, 0x0e, 1, 0x02, 0x80, 0x0e, 2, 0x03, 0, 1, 0x0e, 3, 0x04, 0, 0x40, 0,
                       0, 0x0e, 4));
    for (int32_t i = 0; i < 4; i++)
        CU_ASSERT(has_cfa(starts[i] - 1, RSP, i) && has_cfa(starts[i], RSP, i + 1));
}

/* def_cfa_offset 12857, which is the standard's example of LEB128; def_cfa_sf rbp, -3;
 * def_cfa_offset_sf -128. */
static void only_the_signed_forms_of_the_cfa_are_factored(void)
{
    one_function(USUAL_CIE,
                 BYTES(0, 0x0e, 0x80 + 57, 100, 0x41, 0x12, 6, 0x7d, 0x41, 0x13, 0x80, 0x7f));
    CU_ASSERT(has_cfa(0, RSP, 12857));
    CU_ASSERT(has_cfa(1, RBP, 24));
    CU_ASSERT(has_cfa(2, RBP, 1024));
}

/* offset_extended, offset_extended_sf, val_offset, val_offset_sf, register, undefined, same_value.
 */
static void each_kind_of_register_rule_is_read(void)
{
    one_function(USUAL_CIE, BYTES(0, 0x05, 0, 3, 0x11, 1, 0x7e, 0x14, 2, 4, 0x15, 3, 0x7f, 0x09, 4,
                                  12, 0x07, 5, 0x08, 16));
    CU_ASSERT_FATAL(find(0));
    CU_ASSERT(has_rule(0, RULE_AT_OFFSET, -24));
    CU_ASSERT(has_rule(1, RULE_AT_OFFSET, 16));
    CU_ASSERT(has_rule(2, RULE_IS_OFFSET, -32));
    CU_ASSERT(has_rule(3, RULE_IS_OFFSET, 8));
    CU_ASSERT(has_rule(4, RULE_IN_REGISTER, R12));
    CU_ASSERT(has_rule(5, RULE_UNDEFINED, 0));
    CU_ASSERT(has_rule(RETURN_ADDRESS, RULE_SAME, 0));
}

static void restore_goes_back_to_the_rule_of_the_cie(void)
{
    one_function(USUAL_CIE, BYTES(0, 0x90, 5, 0x83, 2, 0x41, 0xd0, 0x06, 3));
    CU_ASSERT(find(0) && has_rule(RETURN_ADDRESS, RULE_AT_OFFSET, -40) &&
              has_rule(RBX, RULE_AT_OFFSET, -16));
    CU_ASSERT(find(1) && has_rule(RETURN_ADDRESS, RULE_AT_OFFSET, -8) &&
              has_rule(RBX, RULE_SAME, 0));
}

/* GCC counts on the CFA being remembered with the registers, around an epilogue in mid-function. */
static void remembered_states_nest(void)
{
    one_function(USUAL_CIE, BYTES(0, 0x0e, 32, 0x83, 2, 0x0a, 0x0e, 16, 0xc3, 0x0a, 0x0e, 8, 0x41,
                                  0x0b, 0x41, 0x0b));
    CU_ASSERT(has_cfa(0, RSP, 8));
    CU_ASSERT(has_cfa(1, RSP, 16) && has_rule(RBX, RULE_SAME, 0));
    CU_ASSERT(has_cfa(2, RSP, 32) && has_rule(RBX, RULE_AT_OFFSET, -16));
}

/* def_cfa_expression (breg6 -8; deref), expression rbp (breg6 0), val_expression rbx (lit1). */
static void expressions_are_handed_back_whole(void)
{
    one_function(USUAL_CIE,
                 BYTES(0, 0x0f, 3, 0x76, 0x78, 0x06, 0x10, 6, 2, 0x76, 0, 0x16, 3, 1, 0x31));
    CU_ASSERT_FATAL(find(0));
    CU_ASSERT(is_expression(rules.cfa, RULE_IS_EXPRESSION, BYTES(0x76, 0x78, 0x06)));
    CU_ASSERT(is_expression(rules.registers[RBP], RULE_AT_EXPRESSION, BYTES(0x76, 0)));
    CU_ASSERT(is_expression(rules.registers[RBX], RULE_IS_EXPRESSION, BYTES(0x31)));
}

/* nop, GNU_args_size 16, AARCH64_negate_ra_state, and a rule for the vector register 72. */
static void what_a_walk_does_not_need_is_stepped_over(void)
{
    one_function(USUAL_CIE, BYTES(0, 0x00, 0x2e, 16, 0x2d, 0x05, 72, 2, 0x0e, 24));
    CU_ASSERT(has_cfa(0, RSP, 24));
}

/* C++ has a personality routine in the CIE, and a pointer to its tables in the FDE. */
static void augmentations_are_understood(void)
{
    one_function(
        BYTES(1, 'z', 'P', 'L', 'R', 0, 1, 0x78, 16, 7, 0x9b, 1, 2, 3, 4, 0x00, 0x1b, 0x0c, 7, 8),
        BYTES(8, 0x0e, 1, 0x0e, 1, 0x0e, 1, 0x0e, 1, 0x41, 0x0e, 16));
    CU_ASSERT(has_cfa(0, RSP, 8) && has_cfa(1, RSP, 16) && !rules.is_signal_frame);

    one_function(BYTES(1, 'z', 'R', 'S', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8), BYTES(0));
    CU_ASSERT(find(0) && rules.is_signal_frame);
}

static void the_index_finds_each_function_and_no_gap(void)
{
    start(USUAL_CIE);
    for (uint8_t i = 0; i < 7; i++)
        add_function(CODE + 32 * i, 20, BYTES(0, 0x0e, i));
    load(size);
    CU_ASSERT_FALSE(find(-1));
    for (int32_t offset = 0; offset < 32 * 8; offset++)
        CU_ASSERT(offset % 32 < 20 && offset / 32 < 7 ? has_cfa(offset, RSP, offset / 32)
                                                      : !find(offset));
    image.header_count = 1;
    CU_ASSERT_FALSE(find(0));
}

/* An unknown opcode, restore_state with none remembered, an operand that is missing, and an
 * expression that is longer than its entry. */
static void malformed_instructions_are_refused(void)
{
    const struct bytes cases[] = {BYTES(0, 0x17), BYTES(0, 0x0b), BYTES(0, 0x0c, 7),
                                  BYTES(0, 0x0f, 9, 0x30)};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        one_function(USUAL_CIE, cases[i]);
        CU_ASSERT_FALSE(find(0));
    }
}

/* A read past the segment would meet the page after it, and end the test. */
static void damaged_data_is_never_read_past_its_segment(void)
{
    one_function(USUAL_CIE, BYTES(0, 0x41, 0x0e, 16, 0x0a, 0x10, 6, 2, 0x76, 0, 0x0b, 0x86, 2));
    for (size_t length = 0; length + 4 <= size; length += 4) {
        load(length);
        CU_ASSERT_FALSE(find(1));
    }
    for (size_t at = 0; at < size; at++) {
        uint8_t right = data[at];
        for (unsigned value = 0; value <= UINT8_MAX; value++) {
            data[at] = (uint8_t)value;
            load(size);
            CU_ASSERT(find(1) ? rules.return_register < REGISTER_COUNT : value != right);
        }
        data[at] = right;
    }
}

static const CU_TestInfo tests[] = {
    TEST(a_frame_pointer_prologue_gives_the_rows_of_readelf),
    TEST(advances_are_multiplied_by_the_code_factor),
    TEST(only_the_signed_forms_of_the_cfa_are_factored),
    TEST(each_kind_of_register_rule_is_read),
    TEST(restore_goes_back_to_the_rule_of_the_cie),
    TEST(remembered_states_nest),
    TEST(expressions_are_handed_back_whole),
    TEST(what_a_walk_does_not_need_is_stepped_over),
    TEST(augmentations_are_understood),
    TEST(the_index_finds_each_function_and_no_gap),
    TEST(malformed_instructions_are_refused),
    TEST(damaged_data_is_never_read_past_its_segment),
    CU_TEST_INFO_NULL,
};

SUITE("cfi", tests)
