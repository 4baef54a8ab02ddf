#include "doors.h"

#include "lib/describe/decode.h"
#include "mailbox.h"
#include "tool/util/memory.h"

#include <string.h>

uint64_t find_summons(const struct remote *remote, const struct table *modules)
{
    struct arctally_door door;

    EACH (const struct dormant_module, module, modules)
        if (read_door(remote, module->door, &door) && door.summons)
            return door.summons;
    return read_mailbox(remote).summons;
}

const struct summons *read_summons(const struct remote *remote, uint64_t address)
{
    static struct summons summons;
    return address && remote_read(remote, address, &summons, SUMMONS_HEAD_SIZE) ? &summons : NULL;
}

bool forget_knock(struct lease *lease)
{
    return DOOR_SET(lease, admitted, 0) && DOOR_SET(lease, knock, 0);
}

/* Until the lease is taken, another module may come to have its door at the same address. */
static bool hold_door(const struct remote *remote, const struct dormant_module *module)
{
    struct lease lease;

    if (!lease_take(&lease, remote, module->door))
        return false;
    if (!is_as_surveyed(remote, module)) {
        lease_end(&lease);
        return false;
    }
    return DOOR_SET(&lease, state, ARCTALLY_DOOR_HELD) && DOOR_SET(&lease, admits_all, false) &&
           DOOR_SET(&lease, has_lapsed, false) && forget_knock(&lease);
}

static void renew_all(const struct remote *remote, const struct table *modules)
{
    struct lease lease;

    EACH (const struct dormant_module, module, modules)
        lease_find(&lease, remote, module->door);
}

bool hold_doors(const struct remote *remote, struct table *modules)
{
    enum { POLL_NS = 100000, POLLS = 10000 };
    uint32_t kept = 0;

    EACH (const struct dormant_module, module, modules)
        if (hold_door(remote, module))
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
static const struct module_pad *step_pads(struct lease *lease, const struct dormant_module *module,
                                          const struct module_pad *first, bool arms,
                                          bool *has_changed)
{
    enum { BREAKPOINT = 0xcc };
    struct pad_targets targets = {module->door_code, lease->door.stubs, lease->door.stubs_size};
    const struct module_pad *end = module->description->pads + module->description->pad_count;
    const struct module_pad *next = first;
    unsigned char code[4096];
    uint64_t start = module->bias + first->address;
    size_t from = 0, to = 0;

    while (next < end && next->address - first->address <= sizeof code - PAD_SIZE)
        next++;
    if (!remote_read(lease->remote, start, code, next[-1].address - first->address + PAD_SIZE))
        return NULL;
    for (const struct module_pad *pad = first; pad < next; pad++) {
        size_t at = pad->address - first->address;
        if (at < to || at > sizeof code - PAD_SIZE ||
            !step_pad(code + at, start + at, targets, arms))
            continue;
        /* The kernel copies a lone word in one piece. */
        bool joins = to && HAS_BYTEWISE_PADS && !memchr(code + to, BREAKPOINT, at - to);
        if (to && !joins && !lease_write(lease, start + from, code + from, to - from))
            return NULL;
        from = joins ? from : at;
        to = at + PAD_SIZE;
        *has_changed = true;
    }
    return !to || lease_write(lease, start + from, code + from, to - from) ? next : NULL;
}

static bool arm_module(const struct remote *remote, const struct table *modules,
                       const struct dormant_module *module, bool arms)
{
    enum { PAGES_PER_RENEWAL = 256 };
    const struct description *description = module->description;
    struct lease lease;
    bool has_changed = description != NULL;
    unsigned pages = 0;

    for (unsigned step = 0; has_changed && step < MOST_PAD_STEPS; step++) {
        has_changed = false;
        for (const struct module_pad *pad = description->pads;
             pad != description->pads + description->pad_count; pages++) {
            if (pages % PAGES_PER_RENEWAL == 0) {
                renew_all(remote, modules);
                if (!lease_find(&lease, remote, module->door))
                    return true;
            }
            pad = step_pads(&lease, module, pad, arms, &has_changed);
            if (!pad) /* it is no failure if the module has gone */
                return !lease_find(&lease, remote, module->door);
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
    struct lease lease;

    EACH (const struct dormant_module, module, modules)
        if (lease_find(&lease, remote, module->door))
            DOOR_SET(&lease, state, state);
}

void leave_doors(const struct remote *remote, const struct table *modules, uint64_t summons,
                 uint8_t state)
{
    struct lease lease;

    /* A thread at the first door rewrites all the modules, so none may be held by then. */
    EACH (const struct dormant_module, module, modules)
        if (lease_find(&lease, remote, module->door) && lease.door.state == ARCTALLY_DOOR_HELD) {
            DOOR_SET(&lease, has_lapsed, true);
            DOOR_SET(&lease, state, ARCTALLY_DOOR_SHUT);
        }
    EACH (const struct dormant_module, module, modules) {
        if (!lease_find(&lease, remote, module->door))
            continue;
        if (summons && !lease.door.summons)
            DOOR_SET(&lease, summons, summons);
        DOOR_SET(&lease, admits_all, summons != 0);
        if (lease.door.state != ARCTALLY_DOOR_SHUT || lease.door.has_lapsed)
            DOOR_SET(&lease, state, summons ? state : ARCTALLY_DOOR_SHUT);
        lease_end(&lease);
    }
}
