#include "pads.h"

#include "insertion.h"
#include "plugin/arch.h"

namespace
{

bool has_preinit_functions()
{
    varpool_node *node = nullptr;
    FOR_EACH_VARIABLE(node)
    if (node->get_section() && strcmp(node->get_section(), ".preinit_array") == 0)
        return true;
    return false;
}

} // namespace

bool takes_pads(const Plan &plan, const Unit &unit)
{
    static const bool runs_before_constructors = has_preinit_functions();
    return unit.is_dormant && !plan.count_blocks && !plan.runs_before_start &&
           !runs_before_constructors;
}

void pad_entry(Function &function, rtx_insn *position, bool counts_entries)
{
    if (counts_entries)
        function.pad_label = function.label + "_pad";
    insert_after(position, assembly(function.label + "_pad:\n" + arch::pad()));
}

void pad_call(rtx_insn *call, Site &site)
{
    bool is_indirect = site.flags & ARCTALLY_INDIRECT;

    if (is_indirect && route_through_register(call)) {
        site.flags |= ARCTALLY_TARGET_IN_REGISTER | (arch::caches_targets() ? ARCTALLY_CACHED : 0);
        site.target_register = arch::encoding_of(REGNO(*call_target(call)));
    } else if (arch::needs_scratch(call)) {
        site.flags |= ARCTALLY_KEEPS_SCRATCH;
    }
    if (is_indirect || arch::may_be_short(call))
        site.flags |= ARCTALLY_FOLLOWS_PAD;
    insert_before(
        call, assembly((site.flags & ARCTALLY_FOLLOWS_PAD ? arch::pad() : "") + site.label + ":"));
}
