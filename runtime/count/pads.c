#include "pads.h"

#include "runtime/loader/code_pages.h"
#include "stub_sets.h"

static bool are_asleep;

void pads_wake(struct attachment *attachment)
{
    if (are_asleep || attachment->is_woken || !has_pads(attachment->description))
        return;
    const struct stub_set *set = stubs_for(attachment);
    long skipped = set ? rewrite_code(attachment->object, &set->patches, true) : -ENOMEM;

    attachment->is_woken = skipped >= 0;
    if (skipped != 0 || !set->is_whole)
        object_add_flags(attachment->object, skipped < 0 ? MODULE_UNWOKEN : MODULE_PARTLY_WOKEN);
}

void pads_wake_all(void)
{
    are_asleep = false;
    for (struct object *object = all_objects(); object; object = object->next)
        if (object->attachment)
            pads_wake(object->attachment);
}

int pads_sleep_all(void)
{
    int error = 0;

    are_asleep = true;
    for (struct object *object = all_objects(); object; object = object->next) {
        struct attachment *attachment = object->attachment;
        if (!attachment || !attachment->is_woken)
            continue;
        long result = rewrite_code(object, &stubs_for(attachment)->patches, false);
        attachment->is_woken = result < 0;
        error = result < 0 ? (int)result : error;
    }
    return error;
}
