/* pprof's profile.proto. A sample holds either the time of a stack or the calls of an arc. A
   function, its location and its mapping are numbered from 1. */
#include "display_names.h"
#include "export.h"
#include "tool/model/call_tree.h"
#include "tool/util/memory.h"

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

/* A sample has a value for each metric: first those that stacks carry, and then those of arcs. */
static const enum reach value_order[] = {AT_TOP, ON_ARCS};

static void add_metric(struct encoder *encoder, unsigned field, enum figure figure)
{
    const struct figure_kind *kind = &figure_kinds[figure];
    add_type(encoder, field, kind->metric, kind->unit == UNIT_COUNT ? "count" : "nanoseconds");
}

/* The stack starts at its leaf. Only the figures of `reach` are taken. */
static void add_sample(struct encoder *encoder, const uint32_t *stack, size_t depth,
                       const struct figures *figures, enum reach reach)
{
    for (size_t i = 0; i < depth; i++)
        put_varint(&encoder->part, stack[i] + 1);
    move_into(&encoder->message, SAMPLE_LOCATION, &encoder->part);
    for (size_t i = 0; i < COUNT_OF(value_order); i++)
        for (enum figure figure = 0; figure < FIGURES; figure++)
            if (figure_kinds[figure].reach == value_order[i])
                put_number(&encoder->message, SAMPLE_VALUE,
                           value_order[i] == reach ? figures->of[figure].value : 0);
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

static void add_functions(struct encoder *encoder, const struct model *model)
{
    char **titles = distinct_names(model);

    for (size_t i = 0; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];

        put_number(&encoder->message, FUNCTION_ID, i + 1);
        put_number(&encoder->message, FUNCTION_NAME, add_string(encoder, titles[i]));
        put_number(&encoder->message, FUNCTION_FILE, add_printable(encoder, function->file));
        put_number(&encoder->message, FUNCTION_START_LINE, function->line);
        move_into(&encoder->profile, PROFILE_FUNCTION, &encoder->message);

        put_number(&encoder->message, LOCATION_ID, i + 1);
        if (function->module[0])
            put_number(&encoder->message, LOCATION_MAPPING, place_module(function->place));
        put_number(&encoder->part, LINE_FUNCTION, i + 1);
        put_number(&encoder->part, LINE_NUMBER, function->line);
        move_into(&encoder->message, LOCATION_LINE, &encoder->part);
        move_into(&encoder->profile, PROFILE_LOCATION, &encoder->message);
    }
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
    struct encoder encoder = {empty, empty, empty, 0};
    struct call_tree tree = call_tree_of(model);

    add_string(&encoder, "");
    for (size_t i = 0; i < COUNT_OF(value_order); i++)
        for (enum figure figure = 0; figure < FIGURES; figure++)
            if (figure_kinds[figure].reach == value_order[i])
                add_metric(&encoder, PROFILE_SAMPLE_TYPE, figure);
    add_metric(&encoder, PROFILE_PERIOD_TYPE, SELF_TIME);
    put_number(&encoder.profile, PROFILE_PERIOD, tally->summary.sample_period_ns);
    put_number(&encoder.profile, PROFILE_DEFAULT_TYPE,
               add_string(&encoder, figure_kinds[request->figure].metric));
    EACH (const char *const, warning, &model->profile->warnings)
        put_number(&encoder.profile, PROFILE_COMMENT, add_printable(&encoder, *warning));
    add_mappings(&encoder, tally);
    add_functions(&encoder, model);
    for (size_t i = 0; i < tree.node_count; i++)
        if (has_reach(&tree.nodes[i].figures, AT_TOP))
            add_sample(&encoder, tree.stack, call_tree_stack(&tree, i), &tree.nodes[i].figures,
                       AT_TOP);
    EACH (const struct arc, arc, &model->arcs)
        if (has_reach(&arc->figures, ON_ARCS))
            add_sample(&encoder, (uint32_t[]){arc->callee, arc->caller}, 2, &arc->figures, ON_ARCS);
    write_compressed(out, &encoder.profile);
}
