#include "dormant.h"

#include "dynamic.h"

static int add_if_dormant(struct dl_phdr_info *info, size_t info_size, void *modules)
{
    struct module_image image = image_of_loaded(info);
    size_t size = 0;
    const int32_t *distance = image_note(&image, ARCTALLY_NOTE_OWNER, ARCTALLY_NOTE_DORMANT, &size);

    (void)info_size;
    if (distance && size == sizeof *distance)
        table_append(modules, &(const char *){(const char *)distance + *distance}, 1);
    return 0;
}

void list_dormant_modules(struct table *modules)
{
    dl_iterate_phdr(add_if_dormant, modules);
}

bool is_dormant(const struct arctally_module *module)
{
    struct region region = {0};
    struct table dormant = LIST(&region, struct arctally_module *);
    bool is_listed = false;

    list_dormant_modules(&dormant);
    EACH (struct arctally_module *const, listed, &dormant)
        is_listed |= *listed == module;
    region_release(&region);
    return is_listed;
}
