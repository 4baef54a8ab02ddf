/* pprof's profile.proto. A sample holds the time of a stack, the calls of an arc, or the
   instructions of a line. Functions, locations and mappings are numbered from 1. */
#include "display_names.h"
#include "export.h"
#include "lib/base/hash.h"
#include "tool/model/call_tree.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_START_LINE = 5 };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* The bytes of the profile, of a message for it, and of a part of that message. */
struct encoder {
    struct table profile, message, part;
    uint64_t string_count;
    const struct model *model;
    char **titles;
    struct table functions, locations, stacks;
};

/* pprof gives a line no file of its own, so a function with lines in two files is two. */
struct pprof_function {
    uint64_t function, path_hash;
    bool is_written;
};

/* A line, with those that it was inlined into. */
struct pprof_location {
    uint32_t outer;    /* or NO_INDEX */
    uint32_t function; /* its ID */
    uint32_t line, module;
    bool is_written;
};

struct pprof_stack {
    uint32_t parent; /* or NO_INDEX */
    uint32_t location;
    struct figures figures;
};

static void put_varint(struct table *bytes, uint64_t value)
{
    unsigned char encoded[10];
    size_t length = 0;

    for (; value >= 0x80; value >>= 7)
        encoded[length++] = (unsigned char)(value | 0x80);
    encoded[length++] = (unsigned char)value;
    checked(table_append(bytes, encoded, length));
}

static void put_number(struct table *bytes, unsigned field, uint64_t value)
{
    put_varint(bytes, field << 3 | WIRE_VARINT);
    put_varint(bytes, value);
}

static void put_bytes(struct table *bytes, unsigned field, const void *data, size_t size)
{
    put_varint(bytes, field << 3 | WIRE_BYTES);
    put_varint(bytes, size);
    if (size)
        checked(table_append(bytes, data, size));
}

/* Leaves `inner` empty. */
static void move_into(struct table *bytes, unsigned field, struct table *inner)
{
    put_bytes(bytes, field, inner->records, inner->count);
    inner->count = 0;
}

static uint64_t add_string(struct encoder *encoder, const char *text)
{
    if (!text[0] && encoder->string_count)
        return 0;
    put_bytes(&encoder->profile, PROFILE_STRING, text, strlen(text));
    return encoder->string_count++;
}

static uint64_t add_printable(struct encoder *encoder, const char *text)
{
    return add_string(encoder, printable_copy(text, SIZE_MAX));
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
    put_number(&encoder->message, TYPE_NAME, add_string(encoder, name));
    put_number(&encoder->message, TYPE_UNIT, add_string(encoder, unit));
    move_into(&encoder->profile, field, &encoder->message);
}

/* A sample has a value for each metric: first those that stacks carry, and then the counted ones.
 */
static const enum reach value_order[] = {AT_TOP, ON_ARCS, IN_CODE};

static void add_metric(struct encoder *encoder, unsigned field, enum figure figure)
{
    const struct figure_kind *kind = &figure_kinds[figure];
    add_type(encoder, field, kind->metric, unit_names[kind->unit]);
}

/* The stack is of locations, and starts at its leaf. Only the figures of `reach` are taken. */
static void add_sample(struct encoder *encoder, const uint32_t *stack, size_t depth,
                       const struct figures *figures, enum reach reach)
{
    for (size_t i = 0; i < depth; i++)
        put_varint(&encoder->part, stack[i] + 1);
    move_into(&encoder->message, SAMPLE_LOCATION, &encoder->part);
    for (size_t i = 0; i < COUNT_OF(value_order); i++)
        for (enum figure figure = 0; figure < FIGURES; figure++)
            if (figure_kinds[figure].reach == value_order[i] &&
                is_measured(&encoder->model->whole, figure))
                put_number(&encoder->message, SAMPLE_VALUE,
                           value_order[i] == reach ? figures->of[figure].value : 0);
    if (is_measured(&encoder->model->whole, SELF_LEAKED))
        put_number(&encoder->message, SAMPLE_VALUE,
                   reach == AT_TOP ? figures->of[SELF_LEAKED].samples : 0);
    move_into(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
}

static void add_mapping(struct encoder *encoder, uint32_t id, const char *path)
{
    put_number(&encoder->message, MAPPING_ID, id);
    put_number(&encoder->message, MAPPING_FILE, add_printable(encoder, path));
    put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
    move_into(&encoder->profile, PROFILE_MAPPING, &encoder->message);
}

/* pprof takes the first mapping for the program. */
static void add_mappings(struct encoder *encoder, const struct tally *tally)
{
    uint32_t program = tally_main_executable(tally);

    if (program)
        add_mapping(encoder, program, tally_module(tally, program)->path);
    for (uint32_t number = 1; number <= tally->modules.count; number++)
        if (number != program)
            add_mapping(encoder, number, tally_module(tally, number)->path);
}

static uint32_t function_id(struct encoder *encoder, struct position position)
{
    const struct function *function = &encoder->model->functions[position.function];
    struct pprof_function *known = record_for(
        &encoder->functions, (uint64_t[]){position.function, hash_string(position.path)});
    uint32_t id = table_index(&encoder->functions, known) + 1;

    if (known->is_written)
        return id;
    known->is_written = true;
    put_number(&encoder->message, FUNCTION_ID, id);
    put_number(&encoder->message, FUNCTION_NAME,
               add_string(encoder, encoder->titles[position.function]));
    put_number(&encoder->message, FUNCTION_FILE, add_printable(encoder, position.path));
    put_number(&encoder->message, FUNCTION_START_LINE,
               strcmp(position.path, function->path) == 0 ? function->line : 0);
    move_into(&encoder->profile, PROFILE_FUNCTION, &encoder->message);
    return id;
}

/* What has no line gets its function's first. */
static uint32_t location_of(struct encoder *encoder, uint32_t outer, struct position position)
{
    const struct function *function = &encoder->model->functions[position.function];

    if (!position.line)
        position = (struct position){position.function, function->line, function->path, 0};
    const uint32_t key[] = {outer, function_id(encoder, position), position.line,
                            place_module(function->place)};
    return index_for(&encoder->locations, key);
}

static uint32_t written_location(struct encoder *encoder, uint32_t index)
{
    struct pprof_location *locations = encoder->locations.records;

    if (locations[index].is_written)
        return index;
    locations[index].is_written = true;
    put_number(&encoder->message, LOCATION_ID, index + 1);
    if (locations[index].module)
        put_number(&encoder->message, LOCATION_MAPPING, locations[index].module);
    for (uint32_t at = index; at != NO_INDEX; at = locations[at].outer) {
        put_number(&encoder->part, LINE_FUNCTION, locations[at].function);
        put_number(&encoder->part, LINE_NUMBER, locations[at].line);
        move_into(&encoder->message, LOCATION_LINE, &encoder->part);
    }
    move_into(&encoder->profile, PROFILE_LOCATION, &encoder->message);
    return index;
}

/* Nodes that differ only in their addresses or CPUs become one stack. */
static void merge_stacks(struct encoder *encoder)
{
    const struct model *model = encoder->model;
    uint32_t *merged = allocate(model->node_count, sizeof *merged);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        if (!has_reach(&node->figures, ON_STACK))
            continue;
        uint32_t parent = node->parent == NO_INDEX ? NO_INDEX : merged[node->parent];
        uint32_t outer = NO_INDEX;
        if (node->is_inlined || continues_parent(model, node)) {
            const struct pprof_stack *holder = table_at(&encoder->stacks, parent);
            const struct pprof_location *location = table_at(&encoder->locations, holder->location);
            outer = node->is_inlined ? holder->location : location->outer;
            parent = holder->parent;
        }
        uint32_t location = location_of(encoder, outer, position_of_node(node));
        struct pprof_stack *stack = record_for(&encoder->stacks, (uint32_t[]){parent, location});
        add_reach(&stack->figures, &node->figures, AT_TOP);
        merged[i] = table_index(&encoder->stacks, stack);
    }
    free(merged);
}

static void add_stacks(struct encoder *encoder)
{
    merge_stacks(encoder);
    const struct pprof_stack *stacks = encoder->stacks.records;
    uint32_t *locations = allocate(encoder->stacks.count, sizeof *locations);

    for (uint32_t i = 0; i < encoder->stacks.count; i++) {
        size_t depth = 0;
        if (!has_reach(&stacks[i].figures, AT_TOP))
            continue;
        for (uint32_t at = i; at != NO_INDEX; at = stacks[at].parent)
            locations[depth++] = written_location(encoder, stacks[at].location);
        add_sample(encoder, locations, depth, &stacks[i].figures, AT_TOP);
    }
    free(locations);
}

static void add_arcs(struct encoder *encoder)
{
    const struct model *model = encoder->model;
    uint32_t *numbers = allocate(model->function_count, sizeof *numbers); /* locations + 1 */

    EACH (const struct arc, arc, &model->arcs) {
        uint32_t ends[] = {arc->callee, arc->caller};
        if (!has_reach(ARC_FIGURES(arc), ON_ARCS))
            continue;
        for (uint32_t *end = ends; end < ends + COUNT_OF(ends); end++) {
            if (!numbers[*end])
                numbers[*end] =
                    1 + written_location(encoder, location_of(encoder, NO_INDEX,
                                                              (struct position){.function = *end}));
            *end = numbers[*end] - 1;
        }
        add_sample(encoder, ends, COUNT_OF(ends), ARC_FIGURES(arc), ON_ARCS);
    }
    free(numbers);
}

/* A stack on which a real function ran instructions. */
struct code_stack {
    uint64_t instructions; /* with those of the functions inlined in it */
    uint32_t host;         /* the tree's node of that function, for any node */
    uint32_t location;     /* of the node, without a line */
    uint32_t next;         /* of the function's stacks, + 1 */
};

/* `firsts` gets each function's first stack + 1, and `sums` the instructions of all of them. */
static struct code_stack *list_code_stacks(struct encoder *encoder, const struct call_tree *tree,
                                           uint32_t *firsts, uint64_t *sums)
{
    struct code_stack *stacks = allocate(tree->node_count, sizeof *stacks);

    for (uint32_t i = 0; i < tree->node_count; i++) {
        const struct call_node *node = &tree->nodes[i];
        uint64_t instructions = node->figures.of[INSTRUCTIONS].value;
        uint32_t host = stacks[i].host = node->is_inlined ? stacks[node->parent].host : i,
                 function = tree->nodes[host].function;
        stacks[i].location =
            location_of(encoder, node->is_inlined ? stacks[node->parent].location : NO_INDEX,
                        (struct position){.function = node->function});
        if (instructions && !stacks[host].instructions) {
            stacks[host].next = firsts[function];
            firsts[function] = host + 1;
        }
        stacks[host].instructions += instructions;
        sums[function] += instructions;
    }
    return stacks;
}

/* Each line's instructions are shared among its function's stacks as all of that function's are. */
static void add_code(struct encoder *encoder)
{
    const struct model *model = encoder->model;
    struct call_tree tree = tree_for(model, INSTRUCTIONS);
    struct zone scratch = {0};
    uint32_t *locations = allocate_in(&scratch, model->code.count, sizeof *locations);
    uint32_t *hosts = allocate_in(&scratch, model->code.count, sizeof *hosts);
    uint32_t *firsts = allocate_in(&scratch, model->function_count, sizeof *firsts);
    uint64_t *sums = allocate_in(&scratch, model->function_count, sizeof *sums);
    struct code_stack *stacks = list_code_stacks(encoder, &tree, firsts, sums);

    EACH (const struct code_node, node, &model->code) {
        uint32_t index = table_index(&model->code, node);
        uint32_t host = hosts[index] =
            node->parent == NO_INDEX ? node->position.function : hosts[node->parent];
        uint64_t passed = 0, given = 0;
        locations[index] = location_of(
            encoder, node->parent == NO_INDEX ? NO_INDEX : locations[node->parent], node->position);
        for (uint32_t number = node->instructions ? firsts[host] : 0; number;
             number = stacks[number - 1].next) {
            uint64_t due = in_proportion(node->instructions,
                                         passed += stacks[number - 1].instructions, sums[host]);
            struct figures figures = figures_of_instructions(due - given);
            size_t depth = 1;
            if (due == given)
                continue;
            given = due;
            tree.stack[0] = written_location(encoder, locations[index]);
            for (uint32_t at = tree.nodes[number - 1].parent; at != NO_INDEX;
                 at = tree.nodes[stacks[at].host].parent)
                tree.stack[depth++] = written_location(encoder, stacks[at].location);
            add_sample(encoder, tree.stack, depth, &figures, IN_CODE);
        }
    }
    free(stacks);
    zone_release(&scratch);
}

static void write_compressed(FILE *out, const struct table *bytes)
{
    enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = bytes->records, .avail_in = bytes->count};

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        checked(NULL);
    stream.avail_out = (uInt)deflateBound(&stream, bytes->count);
    unsigned char *compressed = stream.next_out = allocate_in(bytes->zone, stream.avail_out, 1);
    deflate(&stream, Z_FINISH);
    fwrite(compressed, 1, stream.total_out, out);
    deflateEnd(&stream);
}

void export_pprof(FILE *out, const struct export_request *request)
{
    const struct model *model = request->model;
    struct tally *tally = &model->profile->tally;
    struct table empty = LIST(&tally->zone, unsigned char);
    struct encoder encoder = {
        .profile = empty,
        .message = empty,
        .part = empty,
        .model = model,
        .titles = distinct_names(model, AS_SOURCE_NAME),
        .functions = KEYED_TABLE(&tally->zone, struct pprof_function, is_written),
        .locations = KEYED_TABLE(&tally->zone, struct pprof_location, is_written),
        .stacks = KEYED_TABLE(&tally->zone, struct pprof_stack, figures),
    };

    add_string(&encoder, "");
    for (size_t i = 0; i < COUNT_OF(value_order); i++)
        for (enum figure figure = 0; figure < FIGURES; figure++)
            if (figure_kinds[figure].reach == value_order[i] && is_measured(&model->whole, figure))
                add_metric(&encoder, PROFILE_SAMPLE_TYPE, figure);
    if (is_measured(&model->whole, SELF_LEAKED))
        add_type(&encoder, PROFILE_SAMPLE_TYPE, "inuse_objects", unit_names[UNIT_COUNT]);
    add_metric(&encoder, PROFILE_PERIOD_TYPE, SELF_TIME);
    put_number(&encoder.profile, PROFILE_PERIOD, tally->summary.sample_period_ns);
    put_number(&encoder.profile, PROFILE_DEFAULT_TYPE,
               add_string(&encoder, figure_kinds[request->figure].metric));
    EACH (const char *const, warning, &model->profile->warnings)
        put_number(&encoder.profile, PROFILE_COMMENT, add_printable(&encoder, *warning));
    add_mappings(&encoder, tally);
    add_stacks(&encoder);
    add_arcs(&encoder);
    add_code(&encoder);
    write_compressed(out, &encoder.profile);
}
