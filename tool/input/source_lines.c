#include "source_lines.h"

#include "flows.h"
#include "lib/layout/source.h"
#include "tool/util/memory.h"

struct module_source *profile_module_source(const struct profile *profile, uint32_t number)
{
    const struct tally_module *module = tally_module(&profile->tally, number);
    return module ? source_cache_module(profile->sources, &module->id) : NULL;
}

static const char *source_file_name(struct zone *zone, const struct module_id *id)
{
    char text[MODULE_ID_TEXT_SIZE];

    module_id_text(id, text);
    return format_in(zone, "%s" SOURCE_SUFFIX, text);
}

static void read_stored(struct profile *profile, const struct module_id *id)
{
    struct zone scratch = {0};
    const char *name = source_file_name(&scratch, id);
    int fd = open_at(profile->tally.directory, name, O_RDONLY | O_NONBLOCK);
    struct failure failure;
    struct bytes file;

    bool is_sound = fd < 0 ? fd == -ENOENT || fail(&failure, "cannot open: %s", error_text(fd))
                           : tables_read(&scratch, fd, FILE_SOURCE, &file, &failure) &&
                                 source_cache_parse(profile->sources, file, &failure);
    if (!is_sound)
        profile_warn(profile, "%s/%s: %s; its lines and inlined functions are left out",
                     profile->path, name, failure.message);
    close_file(fd);
    zone_release(&scratch);
}

/* The addresses that are wanted of one module. */
struct wanted {
    bool is_known, may_have_lines;
    struct table addresses;
};

struct search {
    struct profile *profile;
    struct zone zone;
    struct wanted *modules; /* by number */
};

static void begin_search(struct search *search, struct profile *profile)
{
    size_t count = profile->tally.modules.count + 1;

    *search = (struct search){.profile = profile};
    search->modules = allocate_in(&search->zone, count, sizeof *search->modules);
    if (!profile->has_read_sources) /* modules may yet be added */
        profile->has_read_sources =
            allocate_in(profile_zone(profile), MAX_MODULES + 1, sizeof(bool));
}

static bool may_have_lines(struct profile *profile, uint32_t number)
{
    const struct tally_module *module = tally_module(&profile->tally, number);

    if (!module || (module->flags & (MODULE_RUNTIME | MODULE_GENERATED | MODULE_OF_NAMES)))
        return false;
    if (!profile->has_read_sources[number] && profile->tally.directory >= 0)
        read_stored(profile, &module->id);
    profile->has_read_sources[number] = true;
    return source_may_have_lines(profile_module_source(profile, number), module->path);
}

static void want_place(struct search *search, uint64_t place)
{
    struct wanted *wanted = &search->modules[place_module(place)];

    if (!wanted->is_known)
        *wanted = (struct wanted){true, may_have_lines(search->profile, place_module(place)),
                                  LIST(&search->zone, uint64_t)};
    if (wanted->may_have_lines)
        add_record(&wanted->addresses, &(uint64_t){place_address(place)});
}

static void finish_search(struct search *search)
{
    struct profile *profile = search->profile;

    for (uint32_t number = 1; number <= profile->tally.modules.count; number++) {
        if (!search->modules[number].may_have_lines)
            continue;
        struct module_source *source = profile_module_source(profile, number);
        source_cache_resolve(profile->sources, source, tally_module(&profile->tally, number)->path,
                             &search->modules[number].addresses);
        if (source->fault)
            profile_warn(profile, "%s; lines and inlined functions are missing", source->fault);
    }
    zone_release(&search->zone);
}

void profile_find_sources(struct profile *profile, bool with_sites)
{
    const struct call_graph *graph = &profile->graph;
    struct search search;

    begin_search(&search, profile);
    bool *is_wanted = allocate_in(&search.zone, graph->functions.count, sizeof *is_wanted);
    EACH (const struct total_frame, frame, &profile->tally.frames)
        want_place(&search, frame->place);
    EACH (const struct call, call, &graph->calls) {
        const struct source_function *callee = graph_function(graph, call->callee);
        if (!is_wanted[call->callee] && call->count && is_instrumented(callee->range))
            want_place(&search, callee->place);
        is_wanted[call->callee] |= call->count > 0;
        if (with_sites)
            want_place(&search, call->site);
    }
    finish_search(&search);
}

void profile_find_all_sources(struct profile *profile)
{
    struct search search;

    profile_find_sources(profile, true);
    begin_search(&search, profile);
    struct table stretches = list_stretch_runs(profile, true, &search.zone);
    EACH (const struct stretch_runs, stretch, &stretches)
        want_place(&search, stretch->place);
    finish_search(&search);
}

bool profile_find_module_sources(struct profile *profile, uint32_t number)
{
    const struct description *description = tally_module(&profile->tally, number)->description;
    struct search search;

    begin_search(&search, profile);
    for (size_t i = 0; i < description->stretch_count; i++)
        want_place(&search, make_place(number, description->stretches[i].address));
    for (size_t i = 0; i < description->function_count; i++)
        if (is_instrumented(&description->functions[i]))
            want_place(&search, make_place(number, description->functions[i].address));
    bool has_lines = search.modules[number].may_have_lines;
    finish_search(&search);
    return has_lines && !profile_module_source(profile, number)->fault;
}

void profile_find_sources_at(struct profile *profile, const struct table *places)
{
    struct search search;

    begin_search(&search, profile);
    EACH (const uint64_t, place, places)
        want_place(&search, *place);
    finish_search(&search);
}

static int store_source(const struct module_source *source, int directory)
{
    struct zone scratch = {0};
    struct bytes file = source_map_assemble(
        source->map, (struct omissions){.without_lines = source->fault != NULL}, &scratch);
    int error = file.size ? write_whole_file(&scratch, directory,
                                             source_file_name(&scratch, &source->id), file)
                          : 0;
    zone_release(&scratch);
    return error;
}

int profile_store_findings(struct profile *profile, int directory)
{
    bool is_own_directory = directory == profile->tally.directory;
    int error = 0;

    for (uint32_t number = 1; !error && number <= profile->tally.modules.count; number++) {
        const struct description *description = tally_module(&profile->tally, number)->description;
        const struct module_source *source = profile_module_source(profile, number);
        if (description)
            error = description_store(description, directory);
        if (!error && (source->has_grown || !is_own_directory))
            error = store_source(source, directory);
    }
    return error;
}
