// The late GIMPLE pass: decides, once inlining and cloning are over, what each function gets.
#ifndef ARCTALLY_PLUGIN_SELECT_SELECT_H
#define ARCTALLY_PLUGIN_SELECT_SELECT_H

#include "plugin/unit.h"

struct Plan {
    bool count_calls = false;
    bool count_entries = false;
    bool count_blocks = false;
    bool is_resolver = false;
    bool runs_before_start = false;
    bool may_lack_thread_pointer = false;
    bool do_gotos_stay_inside = false;
};

// Fills in `plan` for each function in turn.
opt_pass *make_select_pass(Plan &plan, Unit &unit);

// Whether the filter or the mode spares `call`, in the current function, its hook.
bool is_call_left_out(rtx_insn *call);

// With -flto, this takes blocks mode along to the link.
void mark_functions_for_blocks();

// To be called before any function is compiled, while the call graph still has all its edges.
void survey_call_graph();

#endif
