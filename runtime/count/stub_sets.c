#include "stub_sets.h"

#include "runtime/arch/stubs.h"
#include "runtime/core/thread.h"
#include "runtime/loader/code_pages.h"
#include "runtime/loader/dynamic.h"

#include <string.h>

/* A call whose stub may go past its callee's pad. */
struct shortcut {
    uint32_t patch;
    uint64_t callee_pad;
};

struct maker {
    const struct attachment *attachment;
    const struct description *description;
    uint64_t bias;
    struct module_image code; /* by loaded address */
    struct stub_writer writer;
    struct stub_set *set;
    uint64_t patched_to;
    size_t next_pad;
    struct dynamic dynamic;
    struct table shortcuts;
};

static struct stub_set *sets;

static bool has_entry_pad(const struct module_function *function)
{
    return (function->flags & ARCTALLY_HAS_PADS) && function->counter != NO_INDEX;
}

bool has_pads(const struct description *description)
{
    for (size_t i = 0; i < description->function_count; i++)
        if (description->functions[i].flags & ARCTALLY_HAS_PADS)
            return true;
    return false;
}

static uint32_t offset_in_block(const struct maker *maker, uint32_t counter)
{
    return (uint32_t)(maker->attachment->instance->offset + counter * sizeof(uint64_t));
}

/* Adds a patch for each pad before `end` that counts nothing. */
static void add_idle_pads(struct maker *maker, uint64_t end)
{
    const struct module_pad *pads = maker->description->pads;

    for (; maker->next_pad < maker->description->pad_count &&
           maker->bias + pads[maker->next_pad].address < end;
         maker->next_pad++) {
        uint64_t address = maker->bias + pads[maker->next_pad].address;
        struct patch patch = {(uintptr_t)maker->writer.next,
                              (int32_t)(address - (uintptr_t)maker->writer.next),
                              STUB_NONE,
                              PAD_SIZE,
                              .asleep = {PAD_BYTES},
                              .awake = {PAD_BYTES}};
        if (!(pads[maker->next_pad].flags & PAD_COUNTS) && address >= maker->patched_to &&
            patch_address(&patch) == address && table_append(&maker->set->patches, &patch, 1))
            maker->patched_to = address + PAD_SIZE;
    }
}

static void add_stub(struct maker *maker, const struct stub_plan *plan)
{
    struct patch patch;

    add_idle_pads(maker, plan->address);
    struct shortcut shortcut = {maker->set->patches.count, plan->callee_pad};
    if (plan->address < maker->patched_to ||
        !write_stub(&maker->writer, &maker->code, plan, &patch) ||
        !table_append(&maker->set->patches, &patch, 1)) {
        maker->set->is_whole = false;
        return;
    }
    maker->patched_to = patch_address(&patch) + patch.size;
    if (patch.expectation)
        table_append(&maker->shortcuts, &shortcut, 1);
}

static void add_entry(struct maker *maker, const struct module_function *function)
{
    if (has_entry_pad(function))
        add_stub(maker,
                 &(struct stub_plan){.kind = STUB_ENTRY,
                                     .address = maker->bias + function->address + function->pad,
                                     .counter = offset_in_block(maker, function->counter)});
}

/* The function at that link-time address, if it has an entry pad. */
static const struct module_function *padded_function(const struct maker *maker, uint64_t address)
{
    const struct description *description = maker->description;
    const struct module_function *function = find_exactly(
        description->functions, description->function_count, sizeof *function, address);

    return function && has_entry_pad(function) ? function : NULL;
}

/* Most of a library's calls through its PLT reach its own functions. */
static const struct module_function *own_definition(const struct maker *maker,
                                                    const struct module_import *import)
{
    struct wanted_symbol wanted = want_symbol(maker->description->strings + import->name, NULL);
    uint32_t index = find_symbol(&maker->dynamic, &wanted);

    return index ? padded_function(maker, maker->dynamic.symbols[index].st_value) : NULL;
}

static void add_site(struct maker *maker, const struct module_site *site)
{
    struct stub_plan plan = {
        .kind = site->flags & SITE_TARGET_IN_REGISTER
                    ? (site->flags & SITE_HAS_PAD ? STUB_INDIRECT : STUB_LONG_CALL)
                    : (site->flags & SITE_HAS_PAD ? STUB_PAD : STUB_DIRECT),
        .address = maker->bias + site->address - (site->flags & SITE_HAS_PAD ? PAD_SIZE : 0),
        .counter = offset_in_block(maker, site->counter),
        .target_register = (site->flags >> SITE_REGISTER_SHIFT) % (REGISTER_COUNT - 1),
        .keeps_scratch = site->flags & SITE_KEEPS_SCRATCH,
    };

    if (!(site->flags & SITE_IS_DORMANT))
        return;
    const struct module_import *import =
        site->kind == SITE_IMPORT ? &maker->description->imports[site->import_index] : NULL;
    const struct module_function *callee = import ? own_definition(maker, import)
                                           : site->kind == SITE_DIRECT
                                               ? padded_function(maker, site->target_address)
                                               : NULL;
    if (callee) {
        plan.callee_slot = import ? maker->bias + import->slot : 0;
        plan.callee = maker->bias + callee->address;
        plan.callee_pad = plan.callee + callee->pad;
        plan.callee_counter = offset_in_block(maker, callee->counter);
    }
    add_stub(maker, &plan);
}

static const struct patch *patch_at(const struct table *patches, uint64_t address)
{
    const struct patch *list = patches->records;
    size_t first = 0;

    for (size_t count = patches->count; count > 0; count /= 2)
        while (first + count < patches->count && patch_address(&list[first + count]) <= address)
            first += count;
    return patch_address(&list[first]) == address ? &list[first] : NULL;
}

/* A callee's stub may come after its callers'. */
static void tell_calls_of_entries(const struct maker *maker)
{
    EACH (const struct shortcut, shortcut, &maker->shortcuts) {
        const struct patch *entry = patch_at(&maker->set->patches, shortcut->callee_pad);
        if (entry)
            expect_entry(table_at(&maker->set->patches, shortcut->patch), entry);
    }
}

/* In the order of the code, so that a function's stubs lie together. */
static void write_stubs(struct maker *maker)
{
    const struct description *description = maker->description;
    size_t function = 0;

    begin_stubs(&maker->writer);
    for (size_t site = 0; site <= description->site_count; site++) {
        bool is_last = site == description->site_count;
        for (; function < description->function_count &&
               (is_last ||
                description->functions[function].address <= description->sites[site].address);
             function++)
            add_entry(maker, &description->functions[function]);
        if (!is_last)
            add_site(maker, &description->sites[site]);
    }
    add_idle_pads(maker, UINT64_MAX);
    tell_calls_of_entries(maker);
}

/* The index and the two entries that other unwinders look for. The rules follow. */
struct unwind_data {
    unsigned char version_and_encodings[4];
    int32_t entries;
    uint32_t count;
    int32_t first_code, first_entry;
    struct {
        uint32_t size, id;
        unsigned char body[STUB_COMMON_ENTRY_SIZE];
    } common;
    struct {
        uint32_t size, common;
        int32_t code;
        uint32_t code_size, no_augmentation;
    } entry;
};

/* Returns the size of all that has been written. */
static size_t add_unwind_data(struct maker *maker, const unsigned char *rules)
{
    struct stub_writer *writer = &maker->writer;
    struct unwind_data *data = (void *)round_up((uintptr_t)writer->next, sizeof(uint64_t));
    size_t rules_size = (size_t)(writer->next_rule - rules);
    size_t padded_size = round_up(rules_size, sizeof(uint32_t));
    int32_t offset = (int32_t)((unsigned char *)data - writer->start);
#define AT(field) (int32_t) offsetof(struct unwind_data, field)

    *data = (struct unwind_data){
        {1, 0x1b, 0x03, 0x3b},
        AT(common) - AT(entries),
        1,
        -offset,
        AT(entry),
        .common.size = sizeof data->common - sizeof(uint32_t),
        .entry = {(uint32_t)(sizeof data->entry - sizeof(uint32_t) + padded_size),
                  AT(entry.common) - AT(common), -offset - AT(entry.code), (uint32_t)offset, 0}};
#undef AT
    memcpy(data->common.body, stub_common_entry, sizeof data->common.body);
    memmove(data + 1, rules, rules_size);
    memset((char *)(data + 1) + rules_size, 0, padded_size - rules_size + sizeof(uint32_t));

    size_t size = (size_t)offset + sizeof *data + padded_size + sizeof(uint32_t);
    maker->set->headers[0] = (Elf64_Phdr){PT_LOAD, PF_R | PF_X, .p_filesz = size, .p_memsz = size};
    maker->set->headers[1] = (Elf64_Phdr){PT_GNU_EH_FRAME, PF_R, .p_vaddr = (uint64_t)offset,
                                          .p_filesz = offsetof(struct unwind_data, common),
                                          .p_memsz = offsetof(struct unwind_data, common)};
    return size;
}

static void release(struct stub_set *set)
{
    uint64_t size = set->size;

    STORE(set->size, 0);
    unmap((void *)set->start, size);
    zone_release(&set->zone);
}

/* A destructor does not tell that its module is going: it also runs at exit. So stubs are given up
   only once their module is seen to be gone, or loaded anew. */
static struct stub_set *spare_set(const struct object *loaded_anew)
{
    struct stub_set *spare = NULL;

    for (struct stub_set *set = sets; set; set = set->next) {
        if (set->size && (set->object == loaded_anew ||
                          (!set->object->is_present && object_is_gone(set->object))))
            release(set);
        spare = set->size ? spare : set;
    }
    if (!spare && (spare = take_memory(sizeof *spare))) {
        spare->next = sets;
        STORE(sets, spare);
    }
    return spare;
}

/* Its code, by the addresses that it is loaded at. It is given as a file, since the kernel would be
   asked about every instruction of a loaded image. */
static struct module_image code_of(struct zone *zone, const struct object *object)
{
    const struct module_image *image = &object->image;
    Elf64_Phdr *headers = zone_take(zone, image->header_count, sizeof *headers);
    size_t count = 0;

    for (size_t i = 0; headers && i < image->header_count; i++)
        if (image->headers[i].p_type == PT_LOAD && (image->headers[i].p_flags & PF_X)) {
            headers[count] = image->headers[i];
            headers[count].p_vaddr += image->bias;
            headers[count].p_offset = headers[count].p_vaddr - object->start;
            count++;
        }
    return (struct module_image){headers, count, (const unsigned char *)object->start,
                                 object->end - object->start, 0};
}

static const struct stub_set *make_set(const struct attachment *attachment)
{
    const struct description *description = attachment->description;
    const struct module_image *image = &attachment->object->image;
    uint32_t segment = attachment->instance->segment;
    size_t places = description->function_count + description->site_count;
    size_t room = whole_pages(STUB_HEADER_SIZE + sizeof(struct unwind_data) +
                              (places + 1) * (LONGEST_STUB + LONGEST_STUB_RULES));
    struct stub_set *set = spare_set(attachment->object);
    unsigned char *memory = set ? map_near(image->bias + description->info->text_start,
                                           image->bias + description->info->text_end, room)
                                : NULL;
    if (!memory)
        return NULL;

    set->zone = (struct zone){0};
    set->patches = LIST(&set->zone, struct patch);
    set->is_whole = true;
    table_reserve(&set->patches, places + description->pad_count);
    /* The rules are gathered at the far end, past where the stubs can reach. */
    unsigned char *rules = memory + room - (places + 1) * LONGEST_STUB_RULES;
    struct zone scratch = {0};
    struct maker maker = {
        attachment,
        description,
        image->bias,
        code_of(&set->zone, attachment->object),
        {memory, memory, segment, thread_block_slot(segment), thread_table_slot(), rules, memory},
        set,
        .dynamic = read_dynamic(image),
        .shortcuts = LIST(&scratch, struct shortcut)};
    write_stubs(&maker);
    zone_release(&scratch);

    size_t size = whole_pages(add_unwind_data(&maker, rules));
    unmap(memory + size, room - size);
    set->object = attachment->object;
    set->instance = attachment->instance;
    set->start = (uintptr_t)memory;
    STORE(set->size, size);
    if (make_executable(memory, size))
        return set;
    release(set);
    return NULL;
}

const struct stub_set *stubs_for(const struct attachment *attachment)
{
    for (const struct stub_set *set = sets; set; set = set->next)
        if (set->size && set->object == attachment->object && set->instance == attachment->instance)
            return set;
    return make_set(attachment);
}

static const struct stub_set *set_at(uint64_t address)
{
    for (const struct stub_set *set = LOAD(sets); set; set = set->next) {
        uint64_t size = LOAD(set->size);
        if (address - set->start < size)
            return set;
    }
    return NULL;
}

bool find_stubs(uint64_t address, struct module_image *image)
{
    const struct stub_set *set = set_at(address);

    if (set)
        *image = (struct module_image){set->headers, COUNT_OF(set->headers), .bias = set->start};
    return set != NULL;
}

int each_stub_image(int (*visit)(const struct module_image *, void *), void *data)
{
    struct module_image image;
    int result = 0;

    for (const struct stub_set *set = LOAD(sets); set && !result; set = set->next)
        result = LOAD(set->size) && find_stubs(set->start, &image) ? visit(&image, data) : 0;
    return result;
}

bool is_in_stub_header(uint64_t address)
{
    const struct stub_set *set = set_at(address);
    return set && address - set->start < STUB_HEADER_SIZE;
}

bool step_out_of_stub(struct registers *registers)
{
    const struct stub_set *set = set_at(registers->pc);
    const struct patch *patch = set ? find_at_or_before(set->patches.records, set->patches.count,
                                                        sizeof *patch, registers->pc)
                                    : NULL;
    while (patch && patch->kind == STUB_NONE) /* the last stub's end */
        patch = patch == set->patches.records ? NULL : patch - 1;
    if (patch)
        leave_stub(patch, registers);
    return patch != NULL;
}
