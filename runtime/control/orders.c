#include "orders.h"

#include "lib/store/run_state.h"
#include "runtime/core/lanes.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/profile_directory.h"

int process_obey(struct order order)
{
    int directory = order.resets ? open_profile_directory() : -1;

    order.selects = order.selects ? order.selects : lane_is_of_process;
    order.argument = process.number;
    if (directory >= 0)
        profile_begin_reset(directory);
    enum switch_state before = order.state ? process_state_give(order.state) : SWITCH_UNSET;
    int error = switches_obey(order);
    if (error && before)
        process_state_give(before);
    if (directory >= 0)
        profile_end_reset(directory);
    close_file(directory);
    /* Orders reach only lanes in the arena, so a first lane in plain memory keeps its state. */
    return !error && order.state && process_state() != order.state ? -ENOSPC : error;
}
