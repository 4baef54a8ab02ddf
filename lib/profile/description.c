#include "description.h"

#include "lib/base/system.h"

static bool functions_are_sound(const struct description *d)
{
    for (size_t i = 0; i < d->function_count; i++) {
        const struct module_function *function = &d->functions[i];
        if (function->name >= d->strings_size || function->file >= d->strings_size ||
            function->address != place_address(function->address) ||
            (i > 0 && function->address <= function[-1].address) ||
            function->source >= d->function_count ||
            d->functions[function->source].source != function->source ||
            (function->counter != NO_INDEX && function->counter >= d->info->counter_count))
            return false;
    }
    return true;
}

static bool sites_are_sound(const struct description *d)
{
    for (size_t i = 0; i < d->site_count; i++) {
        const struct module_site *site = &d->sites[i];
        if (site->kind > SITE_CACHED ||
            (site->kind == SITE_CACHED &&
             (site->counter == NO_INDEX ||
              site->counter + UINT64_C(1) >= d->info->counter_count)) ||
            (site->kind == SITE_IMPORT && site->import_index >= d->import_count) ||
            (site->counter != NO_INDEX && site->counter >= d->info->counter_count))
            return false;
    }
    return true;
}

static bool imports_are_sound(const struct description *d)
{
    for (size_t i = 0; i < d->import_count; i++)
        if (d->imports[i].name >= d->strings_size)
            return false;
    for (size_t i = 0; i < d->stub_count; i++)
        if (d->stubs[i].import >= d->import_count)
            return false;
    return true;
}

static bool blocks_are_sound(const struct description *d)
{
    for (size_t i = 0; i < d->flow_count; i++)
        if (d->flows[i].second == ARCTALLY_FLOW_IS_COUNTER
                ? d->flows[i].first >= d->info->counter_count
                : max_of(d->flows[i].first, second_flow(d->flows[i])) >= i)
            return false;
    for (size_t i = 0; i < d->stretch_count; i++)
        if (d->stretches[i].flow >= d->flow_count ||
            d->stretches[i].address != place_address(d->stretches[i].address))
            return false;
    return true;
}

static bool options_are_sound(const struct description *d)
{
    for (size_t i = 0; i < d->option_count; i++)
        if (d->options[i] >= d->strings_size)
            return false;
    return true;
}

bool description_parse(struct zone *zone, struct description *description, struct bytes file,
                       struct failure *failure)
{
    enum { INFO, FUNCTIONS, SITES, IMPORTS, STUBS, PADS, FLOWS, STRETCHES, OPTIONS, STRINGS };
    struct table_view views[] = {
        [INFO] = {.type = TABLE_MODULE_INFO, .record_size = sizeof(struct module_info)},
        [FUNCTIONS] = {.type = TABLE_FUNCTIONS, .record_size = sizeof(struct module_function)},
        [SITES] = {.type = TABLE_SITES, .record_size = sizeof(struct module_site)},
        [IMPORTS] = {.type = TABLE_IMPORTS, .record_size = sizeof(struct module_import)},
        [STUBS] = {.type = TABLE_STUBS, .record_size = sizeof(struct module_stub)},
        [PADS] = {.type = TABLE_PADS, .record_size = sizeof(struct module_pad)},
        [FLOWS] = {.type = TABLE_FLOWS, .record_size = sizeof(struct arctally_flow)},
        [STRETCHES] = {.type = TABLE_STRETCHES,
                       .record_size = sizeof(struct arctally_stretch_record)},
        [OPTIONS] = {.type = TABLE_OPTIONS, .record_size = sizeof(uint32_t)},
        [STRINGS] = {.type = TABLE_STRINGS, .record_size = 1},
    };
    if (!tables_parse(zone, file, FILE_MODULE, views, COUNT_OF(views), failure))
        return false;
    if (views[INFO].count != 1 || views[STRINGS].count == 0)
        return fail(failure, "damaged: a table is missing");

    *description = (struct description){
        .file = file,
        .info = views[INFO].records,
        .functions = views[FUNCTIONS].records,
        .function_count = views[FUNCTIONS].count,
        .sites = views[SITES].records,
        .site_count = views[SITES].count,
        .imports = views[IMPORTS].records,
        .import_count = views[IMPORTS].count,
        .stubs = views[STUBS].records,
        .stub_count = views[STUBS].count,
        .pads = views[PADS].records,
        .pad_count = views[PADS].count,
        .flows = views[FLOWS].records,
        .flow_count = views[FLOWS].count,
        .stretches = views[STRETCHES].records,
        .stretch_count = views[STRETCHES].count,
        .options = views[OPTIONS].records,
        .option_count = views[OPTIONS].count,
        .strings = views[STRINGS].records,
        .strings_size = views[STRINGS].count,
    };
    const struct module_info *info = description->info;
    if (info->text_start > info->text_end || info->text_end - info->text_start > UINT32_MAX ||
        info->text_end != place_address(info->text_end) ||
        info->pad_counter_count > info->counter_count || !functions_are_sound(description) ||
        !sites_are_sound(description) || !imports_are_sound(description) ||
        !blocks_are_sound(description) || !options_are_sound(description))
        return fail(failure, "damaged: its tables contradict each other");
    return true;
}

const struct module_function *function_containing(const struct description *d, uint64_t address)
{
    const struct module_function *function =
        d ? find_at_or_before(d->functions, d->function_count, sizeof *function, address) : NULL;
    return function && address - function->address < max_of(function->size, 1) ? function : NULL;
}

const struct module_site *site_at(const struct description *d, uint64_t address)
{
    return d ? find_exactly(d->sites, d->site_count, sizeof *d->sites, address) : NULL;
}

const struct module_import *import_of_stub(const struct description *d, uint64_t address)
{
    const struct module_stub *stub =
        d ? find_exactly(d->stubs, d->stub_count, sizeof *stub, address) : NULL;
    return stub ? &d->imports[stub->import] : NULL;
}

void module_id_text(const struct module_id *id, char text[MODULE_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0; i < min_of(id->size, sizeof id->bytes); i++)
        format_text(text + 2 * i, 3, "%02x", id->bytes[i]);
}

void module_file_name(const struct module_id *id, char name[MODULE_FILE_NAME_SIZE])
{
    char text[MODULE_ID_TEXT_SIZE];
    module_id_text(id, text);
    format_text(name, MODULE_FILE_NAME_SIZE, "%s" MODULE_SUFFIX, text);
}

int description_write(const struct description *description, int directory)
{
    struct zone scratch = {0};
    char name[MODULE_FILE_NAME_SIZE];

    module_file_name(&description->info->id, name);
    int error = write_whole_file(&scratch, directory, name, description->file);
    zone_release(&scratch);
    return error;
}

int description_store(const struct description *description, int directory)
{
    char name[MODULE_FILE_NAME_SIZE];
    struct stat status;

    module_file_name(&description->info->id, name);
    return status_at(directory, name, &status) == 0 ? 0 : description_write(description, directory);
}
