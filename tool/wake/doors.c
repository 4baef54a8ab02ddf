#include "doors.h"

#include "lib/describe/decode.h"
#include "tool/util/memory.h"

#include <string.h>

uint64_t find_summons(const struct remote *remote, const struct table *modules)
{
    struct arctally_door door;

    EACH (const struct dormant_module, module, modules)
        if (read_door(remote, module->door, &door) && door.summons)
            return door.summons;
    return 0;
}

const struct summons *read_summons(const struct remote *remote, uint64_t address)
{
    static struct summons summons;
    return address && remote_read(remote, address, &summons, SUMMONS_HEAD_SIZE) ? &summons : NULL;
}

bool forget_knock(const struct remote *remote, uint64_t address)
{
    return DOOR_SET(remote, address, admitted, 0) && DOOR_SET(remote, address, knock, 0);
}

/* The destructor clears `self` and then looks at the lease, and this does the opposite. */
static bool hold_door(const struct remote *remote, uint64_t address)
{
    struct arctally_door door;

    return read_door(remote, address, &door) && renew_lease(remote, address, &door) &&
           read_door(remote, address, &door) &&
           DOOR_SET(remote, address, state, ARCTALLY_DOOR_HELD) &&
           DOOR_SET(remote, address, admits_all, false) &&
           DOOR_SET(remote, address, has_lapsed, false) && forget_knock(remote, address);
}

static void renew_all(const struct remote *remote, const struct table *modules)
{
    struct arctally_door door;

    EACH (const struct dormant_module, module, modules)
        if (remote_read(remote, module->door, &door, sizeof door) &&
            door.keeper == keeper_number() && door.lease_end)
            renew_lease(remote, module->door, &door);
}

bool hold_doors(const struct remote *remote, struct table *modules)
{
    enum { POLL_NS = 100000, POLLS = 10000 };
    uint32_t kept = 0;

    EACH (const struct dormant_module, module, modules)
        if (hold_door(remote, module->door))
            *(struct dormant_module *)table_at(modules, kept++) = *module;
    modules->count = kept;

    uint64_t address = find_summons(remote, modules);
    for (unsigned polls = 0; polls < POLLS; polls++, sleep_ns(POLL_NS)) {
        const struct summons *summons = read_summons(remote, address);
        if (!summons || !summons->is_locked)
            return true;
        /* It is a fork that came in the middle of a request. */
        if (summons->server && summons->pid && summons->server != summons->pid)
            break;
        renew_all(remote, modules);
    }
    return false;
}

/* Takes one step at each pad from `first` on that lies within a page of it. One write covers many,
   with the bytes between as they were an instant before. It never covers what could be a
   breakpoint, which its owner may have removed since. Returns the next pad. */
static const struct module_pad *step_pads(const struct remote *remote,
                                          const struct dormant_module *module,
                                          const struct module_pad *first,
                                          struct pad_targets targets, bool arms, bool *has_changed)
{
    enum { BREAKPOINT = 0xcc };
    const struct module_pad *end = module->description->pads + module->description->pad_count;
    const struct module_pad *next = first;
    unsigned char code[4096];
    uint64_t start = module->bias + first->address;
    size_t from = 0, to = 0;

    while (next < end && next->address - first->address <= sizeof code - PAD_SIZE)
        next++;
    if (!remote_read(remote, start, code, next[-1].address - first->address + PAD_SIZE))
        return NULL;
    for (const struct module_pad *pad = first; pad < next; pad++) {
        size_t at = pad->address - first->address;
        if (at < to || at > sizeof code - PAD_SIZE ||
            !step_pad(code + at, start + at, targets, arms))
            continue;
        /* The kernel copies a lone word in one piece. */
        bool joins = to && HAS_BYTEWISE_PADS && !memchr(code + to, BREAKPOINT, at - to);
        if (to && !joins && !remote_write(remote, start + from, code + from, to - from))
            return NULL;
        from = joins ? from : at;
        to = at + PAD_SIZE;
        *has_changed = true;
    }
    return !to || remote_write(remote, start + from, code + from, to - from) ? next : NULL;
}

static bool arm_module(const struct remote *remote, const struct table *modules,
                       const struct dormant_module *module, bool arms)
{
    enum { PAGES_PER_RENEWAL = 256 };
    const struct description *description = module->description;
    struct arctally_door door;
    bool has_changed = description != NULL;
    unsigned pages = 0;

    for (unsigned step = 0; has_changed && step < MOST_PAD_STEPS; step++) {
        has_changed = false;
        for (const struct module_pad *pad = description->pads;
             pad != description->pads + description->pad_count; pages++) {
            if (pages % PAGES_PER_RENEWAL == 0) {
                renew_all(remote, modules);
                if (!read_door(remote, module->door, &door))
                    return true;
            }
            pad = step_pads(remote, module, pad,
                            (struct pad_targets){module->door_code, door.stubs, door.stubs_size},
                            arms, &has_changed);
            if (!pad)
                return false;
        }
    }
    return true;
}

bool arm_pads(const struct remote *remote, const struct table *modules, bool arms)
{
    bool is_done = true;

    EACH (const struct dormant_module, module, modules)
        is_done &= arm_module(remote, modules, module, arms);
    return is_done;
}

void set_doors(const struct remote *remote, const struct table *modules, uint8_t state)
{
    struct arctally_door door;

    EACH (const struct dormant_module, module, modules)
        if (read_door(remote, module->door, &door))
            DOOR_SET(remote, module->door, state, state);
}

void leave_doors(const struct remote *remote, const struct table *modules, uint64_t summons,
                 uint8_t state)
{
    struct arctally_door door;

    /* A thread that comes to the first door rewrites all the modules, so none may be held by then.
     */
    EACH (const struct dormant_module, module, modules)
        if (read_door(remote, module->door, &door) && door.state == ARCTALLY_DOOR_HELD) {
            DOOR_SET(remote, module->door, has_lapsed, true);
            DOOR_SET(remote, module->door, state, ARCTALLY_DOOR_SHUT);
        }
    EACH (const struct dormant_module, module, modules) {
        if (!read_door(remote, module->door, &door) || !door.lease_end)
            continue;
        if (summons && !door.summons)
            DOOR_SET(remote, module->door, summons, summons);
        DOOR_SET(remote, module->door, admits_all, summons != 0);
        if (door.state != ARCTALLY_DOOR_SHUT || door.has_lapsed)
            DOOR_SET(remote, module->door, state, summons ? state : ARCTALLY_DOOR_SHUT);
        DOOR_SET(remote, module->door, lease_end, 0);
    }
}
