#include "stacks.h"

#include "lib/base/hash.h"
#include "runtime/core/pool.h"

struct arena_frame *lane_frame(const struct arena_lane *lane, uint32_t number)
{
    return pool_at(&lane->frame_pool, number, sizeof(struct arena_frame));
}

/* `link` is the root of the search tree of some frame's children. Returns the link that leads to
   the child, or would. */
static uint32_t *link_to(const struct arena_lane *lane, uint32_t *link, uint64_t place,
                         uint32_t cpu)
{
    for (uint64_t path = hash_word(place, (uint64_t)cpu << 32); *link; path >>= 1) {
        struct arena_frame *frame = lane_frame(lane, *link);
        if (frame->place == place && frame->cpu == cpu)
            break;
        link = &frame->siblings[path & 1];
    }
    return link;
}

uint32_t find_twin_frame(struct arena_lane *lane, uint32_t number, uint32_t cpu)
{
    const struct arena_frame *frame = lane_frame(lane, number);

    return *link_to(lane,
                    frame->parent ? &lane_frame(lane, frame->parent)->child : &lane->root_frame,
                    frame->place, cpu);
}

static uint32_t intern_frame(struct arena_lane *lane, uint32_t *children, uint32_t parent,
                             uint64_t place, uint32_t cpu)
{
    uint32_t *link = link_to(lane, children, place, cpu);
    if (*link)
        return *link;

    uint32_t number = pool_take(&lane->frame_pool, lane, CHUNK_FRAMES, sizeof(struct arena_frame));
    if (number) {
        struct arena_frame *frame = lane_frame(lane, number);
        frame->parent = parent;
        frame->cpu = cpu;
        STORE(frame->place, place);
        STORE(*link, number);
    }
    return number;
}

uint32_t stacks_add(struct arena_lane *lane, const uint64_t *places, size_t depth, uint32_t cpu,
                    uint64_t nanoseconds, uint32_t samples)
{
    struct arena_frame *frame = NULL;
    uint32_t number = 0;

    while (depth-- > 0) {
        number = intern_frame(lane, frame ? &frame->child : &lane->root_frame, number,
                              places[depth], depth == 0 ? cpu : NO_CPU);
        if (!number)
            return 0;
        frame = lane_frame(lane, number);
    }
    if (frame) {
        frame->nanoseconds += nanoseconds;
        frame->samples += samples;
    }
    return number;
}
