#include "idle_waits.h"

#include "lib/base/hash.h"
#include "tool/findings/waits.h"
#include "tool/input/scaling.h"
#include "tool/model/build.h"
#include "tool/util/memory.h"

/* An object that the threads of one profile waited for. */
struct usage {
    uint64_t key;
    bool has_idle;
};

static uint64_t key_of(const struct wait *wait)
{
    return hash_word(hash_string(wait->object), wait->kind);
}

static const struct waits *waits_of(struct profile *profile)
{
    const struct model *model = model_build(profile, (struct model_scope){.omits_arcs = true});
    return find_waits(model, all_selected(model), true);
}

/* A wait that is only busy in the other run stays, or it would seem to be wholly new or gone. */
static struct profile *without_idle(const struct waits *own, const struct waits *other)
{
    struct profile *whole = own->model->profile;
    struct zone scratch = {0};
    struct table usages = KEYED_TABLE(&scratch, struct usage, has_idle);
    struct ledger shares = ledger_in(&scratch);
    bool *is_dropped = allocate_in(&scratch, own->all.count + 1, sizeof *is_dropped);

    EACH (const struct wait, wait, &other->all) {
        struct usage *usage = record_for_word(&usages, key_of(wait));
        usage->has_idle |= is_idle(wait);
    }
    EACH (const struct wait, wait, &own->all) {
        const struct usage *usage = table_find(&usages, &(uint64_t){key_of(wait)});
        is_dropped[table_index(&own->all, wait) + 1] = is_idle(wait) && (!usage || usage->has_idle);
    }
    for (struct ledger_reader reader = ledger_read(&whole->tally.ledger, &scratch);
         ledger_next(&reader);)
        EACH (const struct share, share, &reader.shares)
            if (share->kind != ROW_FRAME || !is_dropped[own->wait_of_frame[share->row]])
                ledger_add(&shares, reader.thread, *share);
    struct profile *busy = profile_of_shares(whole, &shares);
    zone_release(&scratch);
    return busy;
}

bool drop_idle_waits(struct profile **before, struct profile **after)
{
    if (!tally_has_causes(&(*before)->tally, FRAME_OF_WAIT) ||
        !tally_has_causes(&(*after)->tally, FRAME_OF_WAIT))
        return false;
    const struct waits *old = waits_of(*before), *new = waits_of(*after);
    if (!is_held_up(old) && !is_held_up(new))
        return false;
    *before = without_idle(old, new);
    *after = without_idle(new, old);
    return true;
}
