#include "pads.h"

#include "lib/describe/door.h"
#include "runtime/core/summons.h"
#include "runtime/loader/code_pages.h"
#include "stub_sets.h"

/* Returns how many patches were left out, or an error. */
static long rewrite(struct attachment *attachment, bool wakes)
{
    const struct module_image *image = &attachment->object->image;
    struct door_place place = door_place_of(image);
    struct arctally_door *door = place.door ? (void *)(image->bias + place.door) : NULL;

    /* A request is served only from an open door, so a keeper that has come since waits for the end
       of that. The code would otherwise stay woken. */
    if (door && LOAD(door->state) == ARCTALLY_DOOR_HELD && (wakes || !is_serving()))
        return -EAGAIN;
    const struct stub_set *set = stubs_for(attachment);
    if (door && set) {
        door->stubs = set->start;
        door->stubs_size = set->size;
    }
    long skipped =
        set ? rewrite_code(attachment->object, &set->patches, image->bias + place.code, wakes)
            : -ENOMEM;
    return skipped < 0 ? skipped : skipped + !set->is_whole;
}

/* Dormant code with hooks has only pads that lead to the door, and that only once a keeper came. */
static bool needs_rewriting(const struct attachment *attachment)
{
    return has_pads(attachment->description) ||
           (summons.serial && attachment->description->pad_count);
}

void pads_wake(struct attachment *attachment)
{
    if (attachment->is_woken || !needs_rewriting(attachment))
        return;
    long skipped = rewrite(attachment, true);

    attachment->is_woken = skipped >= 0;
    if (skipped != 0 && skipped != -EAGAIN && has_pads(attachment->description))
        object_add_flags(attachment->object, skipped < 0 ? MODULE_UNWOKEN : MODULE_PARTLY_WOKEN);
}

void pads_wake_all(void)
{
    for (struct object *object = all_objects(); object; object = object->next)
        if (object->attachment) {
            module_set_asleep(object->attachment, false);
            pads_wake(object->attachment);
        }
}

int pads_sleep_all(void)
{
    int error = 0;

    for (struct object *object = all_objects(); object; object = object->next) {
        struct attachment *attachment = object->attachment;
        if (!attachment)
            continue;
        module_set_asleep(attachment, true);
        long result = needs_rewriting(attachment) ? rewrite(attachment, false) : 0;
        error = result < 0 && attachment->is_woken ? (int)result : error;
        attachment->is_woken = false;
    }
    return error;
}
