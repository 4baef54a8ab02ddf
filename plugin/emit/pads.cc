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

// Records a pad that counts nothing, and returns its assembly.
rtx door_pad(Function &function, unsigned flags, bool keeps_return_address)
{
    std::string label = function.label + "_door" + std::to_string(function.sites.size());
    flags |= ARCTALLY_ONLY_PAD | (function.is_split ? ARCTALLY_IN_COLD_CODE : 0);
    function.sites.push_back({label, "", Counter(), 0, flags});
    return assembly(arch::door_pad(label, keeps_return_address));
}

} // namespace

bool takes_pads(const Plan &plan, const Unit &unit)
{
    static const bool runs_before_constructors = has_preinit_functions();
    return unit.is_dormant && !plan.count_blocks && !plan.runs_before_start &&
           !runs_before_constructors;
}

rtx_insn *pad_entry(Function &function, rtx_insn *position, bool counts_entries)
{
    if (!counts_entries || !arch::can_arm_counting_pads())
        position = insert_after(position, door_pad(function, ARCTALLY_TAIL_CALL, true));
    if (!counts_entries)
        return position;
    function.pad_label = function.label + "_pad";
    return insert_after(position, assembly(function.pad_label + ":\n" + arch::pad()));
}

void pad_for_door(Function &function, rtx_insn *call)
{
    bool is_counted_by_pad = (function.flags & ARCTALLY_HAS_PADS) &&
                             (!names_its_callee(call) || arch::may_be_short(call));

    if (is_counted_by_pad ? !arch::can_arm_counting_pads()
                          : SIBLING_CALL_P(call) && names_its_callee(call))
        insert_before(call, door_pad(function, 0, SIBLING_CALL_P(call)));
    // A thread that is idle in the callee then comes by the door before it makes any other call.
    else if (!SIBLING_CALL_P(call) && may_wait(called_function(call)))
        insert_after(call, door_pad(function, 0, false));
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
        call, assembly((site.flags & ARCTALLY_FOLLOWS_PAD ? arch::pad() : "") + site.label + ":\n" +
                       (site.flags & ARCTALLY_TARGET_IN_REGISTER ? arch::lengthening(call) : "")));
}
