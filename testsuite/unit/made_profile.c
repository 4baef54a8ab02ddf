#include "made_profile.h"

#include "lib/profile/builder.h"
#include "tool/model/build.h"
#include "tool/util/memory.h"
#include "unit.h"

enum { FUNCTION_SIZE = 256, LETTERS = 26 };

static uint64_t place_of(char name)
{
    return make_place(1, (uint64_t)name * FUNCTION_SIZE);
}

static uint64_t site_of(char caller, char callee)
{
    return place_of(caller) + (uint64_t)callee;
}

struct profile *start_profile(unsigned labels)
{
    struct profile *profile = profile_new("made", (struct profile_request){.labels = labels});
    struct zone *zone = profile_zone(profile);
    struct description *description = allocate_in(zone, 1, sizeof *description);
    const struct module_id id = {.size = 1};
    struct builder builder;
    struct failure failure;

    builder_init(&builder, zone, &id);
    builder.info.counter_count = LETTERS;
    for (uint32_t i = 0; i < LETTERS; i++) {
        char name = (char)('a' + i);
        struct module_function function = {
            .address = place_address(place_of(name)), .size = FUNCTION_SIZE, .counter = i};
        builder_add_function(&builder, function, format_in(zone, "%c", name), "a.c", 0);
    }
    CU_ASSERT_FATAL(description_parse(zone, description, builder_finish(&builder, zone), &failure));
    uint32_t number = tally_add_module(&profile->tally, &id, "/bin/prog", MODULE_INSTRUMENTED);
    tally_module(&profile->tally, number)->description = description;
    return profile;
}

uint32_t add_thread(struct profile *profile, uint32_t id, const char *region)
{
    struct total_thread thread = {.arena = 1, .lane = id, .executable = 1, .tid = id};
    return tally_add_thread(&profile->tally, thread, "", region);
}

void add_calls(struct profile *profile, uint32_t thread, char caller, char callee, uint64_t calls)
{
    tally_add_count(&profile->tally, ROW_ENTRY, thread, (uint64_t[]){place_of(callee)}, calls);
    if (caller)
        tally_add_count(&profile->tally, ROW_ARC, thread,
                        (uint64_t[]){site_of(caller, callee), place_of(callee)}, calls);
}

void add_stack(struct profile *profile, uint32_t thread, const char *stack, uint64_t milliseconds)
{
    for (uint32_t parent = NO_INDEX; *stack; stack++) {
        uint64_t samples = stack[1] ? 0 : milliseconds;
        parent = tally_add_frame(&profile->tally,
                                 (struct total_frame){thread, parent, site_of(stack[0], stack[1]),
                                                      .nanoseconds = samples * 1000000,
                                                      .samples = samples});
    }
}

const struct model *finish_profile(struct profile *profile)
{
    CU_ASSERT_FATAL(call_graph_build(&profile->graph, &profile->tally));
    return model_build(profile, (struct model_scope){0});
}

const struct function *function_named(const struct model *model, char name)
{
    uint32_t index = name ? call_graph_function(&model->profile->graph, place_of(name)) : OUTSIDE;
    CU_ASSERT_FATAL(index < model->function_count);
    return &model->functions[index];
}

const struct arc *arc_between(const struct model *model, char caller, char callee)
{
    const uint32_t key[] = {(uint32_t)(function_named(model, caller) - model->functions),
                            (uint32_t)(function_named(model, callee) - model->functions)};
    return table_find(&model->arcs, key);
}
