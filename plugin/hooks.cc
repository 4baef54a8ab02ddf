// This runs after register allocation and scheduling. By then the call instructions are exactly
// the calls that the program will make, and the registers that a call destroys are free to use.
#include "hooks.h"

#include "arch.h"
#include "arctally-abi.h"
#include "identity.h"

namespace
{

rtx assembly(const std::string &text)
{
    // GCC supplies the first line's indentation and the last line's end.
    std::string trimmed = arch::in_native_syntax(text);
    trimmed.erase(trimmed.find_last_not_of(" \t\n") + 1);
    trimmed.erase(0, trimmed.find_first_not_of(" \t\n"));
    rtx body = gen_rtx_ASM_INPUT_loc(VOIDmode, ggc_strdup(trimmed.c_str()), BUILTINS_LOCATION);
    MEM_VOLATILE_P(body) = 1;
    return body;
}

void insert_before(rtx_insn *insn, rtx pattern)
{
    emit_insn_before_noloc(pattern, insn, nullptr);
}

rtx_insn *insert_after(rtx_insn *insn, rtx pattern)
{
    return emit_insn_after_noloc(pattern, insn, nullptr);
}

// The entry hook goes after this: ahead of every label, so that no loop can lead back to it.
rtx_insn *entry_position()
{
    rtx_insn *position = get_insns();
    for (rtx_insn *insn = position; insn && !LABEL_P(insn); insn = NEXT_INSN(insn)) {
        if (!NONDEBUG_INSN_P(insn))
            continue;
        if (!arch::must_come_first(insn))
            break;
        position = insn;
    }
    return position;
}

bool names_its_callee(rtx target)
{
    return CONSTANT_P(MEM_P(target) ? targetm.delegitimize_address(target) : target);
}

// Loads the target once, for the hook and the call alike: another thread may change the pointer.
bool route_through_register(rtx_insn *call)
{
    unsigned number = arch::target_register(call);
    if (number == INVALID_REGNUM)
        return false;
    rtx target = *call_target(call);
    rtx holder = gen_rtx_REG(Pmode, number);
    if (rtx_equal_p(target, holder))
        return true;

    validate_change(call, call_target(call), holder, true);
    validate_change(call, &PATTERN(call), arch::register_call_pattern(call), true);
    if (!apply_change_group())
        return false;
    insert_before(call, gen_rtx_SET(holder, target));
    return true;
}

void hook_call(rtx_insn *call, Function &function, Unit &unit)
{
    Site site;
    std::string ordinal = std::to_string(function.sites.size());
    site.label = function.label + "_site" + ordinal;
    site.line = line_in_function(call);
    site.indirect = !names_its_callee(*call_target(call));

    if (site.indirect && route_through_register(call)) {
        // Odd, positive and large, as a multiplier for the hash has to be.
        uint32_t salt = hash_text(function.symbol + ":" + ordinal) >> 33 | 0x40000001;
        insert_before(call, assembly(arch::indirect_hook(call, salt, site.label)));
    } else {
        site.counter = unit.take_counter(function.comdat);
        insert_before(call, assembly(arch::direct_hook(call, site.counter, site.label)));
    }
    function.sites.push_back(site);
}

void hook_calls_and_mark_ranges(Function &function, Unit &unit)
{
    std::string end_label = function.label + "_end:";
    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
        if (CALL_P(insn) && get_call_rtx_from(insn) && !arch::is_tls_call(insn)) {
            hook_call(insn, function, unit);
        } else if (NOTE_P(insn) && NOTE_KIND(insn) == NOTE_INSN_SWITCH_TEXT_SECTIONS) {
            function.is_split = true;
            insert_before(insn, assembly(end_label));
            insert_after(insn, assembly(function.label + "_cold:"));
            end_label = function.label + "_cold_end:";
        }
    }
    insert_after(get_last_insn(), assembly(end_label));
}

// Functions of one section can share a section of records.
std::string section_key(tree decl)
{
    section *text = function_section(decl);
    return SECTION_STYLE(text) == SECTION_NAMED ? text->named.name : ".text";
}

const pass_data hooks_pass_data = {
    RTL_PASS, "arctally-hooks", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0,
};

class HooksPass : public rtl_opt_pass
{
public:
    HooksPass(Plan &plan, Unit &unit) : rtl_opt_pass(hooks_pass_data, g), plan_(plan), unit_(unit)
    {
    }

    unsigned execute(function *fun) override
    {
        Plan plan = plan_;
        plan_ = Plan();
        if (arch::unsupported_options())
            return 0;

        // -fipa-ra lets callers keep values in registers that this function leaves alone. Their
        // hooks need the scratch registers, whether or not this function has any hook itself.
        rtx_insn *position = entry_position();
        for (unsigned number : arch::scratch_registers())
            position =
                insert_after(position, gen_rtx_CLOBBER(VOIDmode, gen_rtx_REG(Pmode, number)));

        std::string label = ".Larctally" + std::to_string(serial_++);
        if (plan.runs_before_start) {
            position = insert_after(position, assembly(arch::early_hook(label)));
            unit_.uses_bootstrap = true;
        }
        if (!plan.count_calls)
            return 0;

        Function function = identify_function(fun->decl);
        function.label = label;
        function.section = section_key(fun->decl);
        if (plan.is_resolver)
            function.flags |= ARCTALLY_RESOLVER;
        if (plan.count_entries) {
            function.entry = unit_.take_counter(function.comdat);
            insert_after(position, assembly(arch::entry_hook(function.entry, label)));
        }
        hook_calls_and_mark_ranges(function, unit_);
        unit_.functions.push_back(std::move(function));
        unit_.uses_bootstrap = true;
        return 0;
    }

private:
    Plan &plan_;
    Unit &unit_;
    unsigned serial_ = 0;
};

} // namespace

opt_pass *make_hooks_pass(Plan &plan, Unit &unit)
{
    return new HooksPass(plan, unit);
}
