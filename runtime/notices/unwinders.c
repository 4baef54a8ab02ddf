#include "unwinders.h"

#include "runtime/core/process.h"
#include "runtime/count/stub_sets.h"
#include "runtime/loader/guest_binding.h"
#include "runtime/loader/loaded.h"
#include "runtime/loader/rebinding.h"

static bool find_unlisted(uint64_t address, struct module_image *image)
{
    if (summons.is_guest) {
        *image = guest_image();
        if (image_segment(image, address - image->bias, PF_X))
            return true;
    }
    return find_stubs(address, image);
}

/* Stands in for _dl_find_object. The code passes for a part of the executable. */
static int describe_unlisted(uint64_t address, struct found_object *found)
{
    struct module_image image;
    const Elf64_Phdr *index =
        find_unlisted(address, &image) ? image_header(&image, PT_GNU_EH_FRAME) : NULL;

    if (!index)
        return -1;
    image_span(&image, 0, &found->start, &found->end);
    found->flags = 0;
    found->start += image.bias;
    found->end += image.bias;
    found->link_map = executable_link_map();
    found->unwind_index = image.bias + index->p_vaddr;
    return 0;
}

static bool before_find_object(struct detour *call, uint64_t *arguments)
{
    if (find_unlisted(arguments[0], &(struct module_image){0}))
        call->function = (uintptr_t)describe_unlisted;
    return false;
}

const struct notice find_object_notice = {before_find_object, NULL};

/* The rest of the program is shown the list as it is. */
static bool is_unwinder(uint64_t code)
{
    static const char *const names[] = {"_Unwind_Find_FDE", "_Unwind_Backtrace", "unw_backtrace"};
    const struct object *object = object_at(code);
    struct dynamic dynamic = object ? read_dynamic(&object->image) : (struct dynamic){0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct wanted_symbol wanted = want_symbol(names[i], NULL);
        if (find_symbol(&dynamic, &wanted))
            return true;
    }
    return false;
}

static int is_there(const struct module_image *image, void *unused)
{
    (void)image, (void)unused;
    return 1;
}

/* The function chooses a namespace by its caller, so only the program's own may be called from
   here. */
static bool before_list_objects(struct detour *call, uint64_t *arguments)
{
    (void)arguments;
    return process.number && (summons.is_guest || each_stub_image(is_there, NULL)) &&
           call->number < first_set_size() && is_unwinder(call->caller);
}

static int show(const struct module_image *image, void *data)
{
    const uint64_t *arguments = data;
    struct dl_phdr_info info = {image->bias, "[arctally]", image->headers,
                                .dlpi_phnum = (Elf64_Half)image->header_count};

    /* Given the counts of loads, libgcc would write to a cache that the loader's lock guards. */
    return ((loaded_visitor *)arguments[0])(&info, offsetof(struct dl_phdr_info, dlpi_adds),
                                            (void *)arguments[1]);
}

static void after_list_objects(struct detour *call, const uint64_t *arguments)
{
    if (!(int)call->result)
        call->result = each_stub_image(show, (void *)arguments);
    if (!(int)call->result && summons.is_guest) {
        struct module_image image = guest_image();
        call->result = show(&image, (void *)arguments);
    }
}

const struct notice list_objects_notice = {before_list_objects, after_list_objects};
