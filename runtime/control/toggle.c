#include "toggle.h"

#include "dump.h"
#include "orders.h"
#include "runtime/core/gate.h"
#include "runtime/core/handlers.h"
#include "runtime/core/lanes.h"
#include "runtime/core/messages.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/settings.h"

static struct handler handler;
static struct stat first_stderr;

/* The user has asked for these messages, so they go to descriptor 2 even if it is no terminal, as
 * long as it is the file that the program began with. */
static void announce(const char *first, const char *second)
{
    say(is_open_file(2, &first_stderr), first, second);
}

static void turn_on(void)
{
    int error = process_obey((struct order){
        .state = SWITCH_ON,
        .resets = true,
        .is_patient = true,
        .selects = lane_is_of_process_or_ended,
    });
    announce(error ? "profiling stays off: " : "profiling is on", error ? error_text(error) : "");
}

static void turn_off(void)
{
    int error = process_obey((struct order){
        .state = SWITCH_OFF,
        .is_patient = true,
    });
    if (error)
        announce("profiling stays on: ", error_text(error));
    else if ((error = dump_classic_files(DUMP_IN_HANDLER)))
        announce("profiling is off; cannot write gmon.out and mon.out: ", error_text(error));
    else
        announce("profiling is off; wrote gmon.out and mon.out in ",
                 settings.classic_path ? settings.classic_path : "no directory");
}

static void switch_over(void *unused)
{
    (void)unused;
    if (process_state() == SWITCH_STOPPED)
        announce("profiling stays off: ", "the program has called arctally_stop");
    else if (process_state() == SWITCH_OFF)
        turn_on();
    else
        turn_off();
}

/* Works on a stack of its own, since the signal may arrive on a fiber's or on a small alternate
 * one. */
static void toggle(int signal, siginfo_t *info, void *context)
{
    enum { WORK_STACK_SIZE = 128 << 10 };

    (void)signal, (void)info, (void)context;
    if (!is_own_process() || !gate_enter())
        return;
    char *stack = map_memory(WORK_STACK_SIZE);
    if (stack) {
        call_on_stack(switch_over, NULL, stack + WORK_STACK_SIZE);
        unmap(stack, WORK_STACK_SIZE);
    }
    gate_leave();
}

void toggle_disable(void)
{
    if (handler.signal && handler_install(&handler, handler.signal, toggle))
        ignore_signal(handler.signal);
}

void toggle_init(bool at_start_up)
{
    if (!settings.toggle_signal)
        return;
    status_at(2, "", &first_stderr);
    if (!handler_install(&handler, settings.toggle_signal, toggle))
        say(at_start_up, "ignoring ARCTALLY_TOGGLE: ", "the program handles that signal");
}
