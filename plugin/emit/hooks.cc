// This runs after register allocation and scheduling. By then the call instructions are exactly
// the calls that the program will make, and the registers that a call destroys are free to use.
#include "hooks.h"

#include "block_register.h"
#include "insertion.h"
#include "lib/layout/abi.h"
#include "pads.h"
#include "plugin/arch.h"
#include "plugin/blocks/block_hooks.h"
#include "plugin/identity.h"
#include "plugin/select/plain_code.h"
#include "records.h"
#include "system_calls.h"
#include "verifier.h"

namespace
{

// The entry hook goes after this: ahead of every label, so that no loop can lead back to it. The
// notes of where the arguments are come first, so that they hold at a breakpoint on the function.
rtx_insn *entry_position()
{
    rtx_insn *position = get_insns();
    for (rtx_insn *insn = position; insn && !LABEL_P(insn); insn = NEXT_INSN(insn)) {
        if (BARRIER_P(insn) || (NONDEBUG_INSN_P(insn) && !arch::is_marker(insn)))
            break;
        position = insn;
    }
    return position;
}

// The end of a prologue's start that a debugger knows, if that follows `position`; or else null.
rtx_insn *known_prologue_after(rtx_insn *position)
{
    rtx_insn *first = next_nonnote_nondebug_insn(position);
    rtx_insn *second =
        first && arch::begins_known_prologue(first) ? next_nonnote_nondebug_insn(first) : nullptr;

    return second && arch::begins_known_prologue(second) ? second : nullptr;
}

void link_jump(rtx_insn *jump, rtx_code_label *label, const rtx_insn *call)
{
    JUMP_LABEL(jump) = label;
    LABEL_NUSES(label)++;
    INSN_LOCATION(jump) = INSN_LOCATION(call);
}

bool is_inert(const rtx_insn *insn)
{
    return !JUMP_P(insn) && !volatile_insn_p(PATTERN(insn)) && !has_asm_text(insn) &&
           (prologue_contains(insn) ||
            (!contains_mem_rtx_p(PATTERN(insn)) && !may_trap_or_fault_p(PATTERN(insn))));
}

// The call that follows each entry at once, if there is one. The entry's counter serves for it too.
// Only a prologue and a few moves may come between, since a signal handler might not return there.
rtx_insn *certain_call()
{
    int moves_left = 3;

    for (rtx_insn *insn = get_insns(); insn && !LABEL_P(insn); insn = NEXT_INSN(insn)) {
        if (!NONDEBUG_INSN_P(insn) || arch::must_come_first(insn))
            continue;
        if (CALL_P(insn))
            return arch::is_counted_call(insn) && names_its_callee(insn) ? insn : nullptr;
        if (!is_inert(insn) || (!prologue_contains(insn) && moves_left-- == 0))
            break;
    }
    return nullptr;
}

// Hooks the calls of one function, and marks where its code ends.
class CallHooker
{
public:
    std::map<const rtx_insn *, Counter> counters; // by call

    CallHooker(Function &function, Unit &unit, BlockPlan plan, const rtx_insn *certain,
               bool has_door)
        : function_(function), unit_(unit), plan_(std::move(plan)), certain_(certain),
          has_door_(has_door)
    {
    }

    void run(rtx_insn *entry, const std::string &rare_text)
    {
        std::string ending = rare_text + function_.label + "_end:";
        if (function_.cites_origin)
            ending += "\n" + origin_citation(function_.label);
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
            if (CALL_P(insn)) {
                if (arch::is_counted_call(insn) && has_door_)
                    pad_for_door(function_, insn);
                if (arch::is_counted_call(insn))
                    hook_call(insn);
            } else if (starts_cold_code(insn)) {
                function_.is_split = true;
                end_range(PREV_INSN(insn), ending);
                insert_after(insn, assembly(function_.label + "_cold:"));
                ending = function_.label + "_cold_end:";
            }
            load_after(insn, insn);
        }
        end_range(get_last_insn(), ending);
        load_after(nullptr, entry);
    }

private:
    struct Detour {
        rtx_code_label *start, *resume;
        const rtx_insn *call;
        std::string text;
    };

    Function &function_;
    Unit &unit_;
    BlockPlan plan_;
    const rtx_insn *certain_;
    bool has_door_;
    std::vector<Detour> detours_;

    void load_after(const rtx_insn *place, rtx_insn *position)
    {
        auto load = plan_.loads_after.find(place);
        if (load != plan_.loads_after.end())
            insert_after(position,
                         assembly(arch::load_block(load->second.group, load->second.form)));
    }

    void hook_call(rtx_insn *call)
    {
        std::string ordinal = std::to_string(function_.sites.size());
        arch::CallSite site = {call,
                               function_.label + "_site" + ordinal,
                               {},
                               plan_.loads_before.count(call) ? plan_.loads_before[call]
                                                              : arch::Load::NONE};
        bool is_indirect = !names_its_callee(call);
        unsigned flags = (is_indirect ? ARCTALLY_INDIRECT : 0) |
                         (function_.is_split ? ARCTALLY_IN_COLD_CODE : 0) |
                         (SIBLING_CALL_P(call) ? ARCTALLY_TAIL_CALL : 0);
        std::string call_label;

        if (function_.flags & ARCTALLY_HAS_PADS) {
            function_.sites.push_back({site.label, "", Counter(), line_in_function(call), flags});
            pad_call(call, function_.sites.back());
            return;
        }
        if (call == certain_) {
            site.counter = function_.entry;
            insert_before(call, assembly(site.label + ":"));
        } else if (is_indirect && route_through_register(call)) {
            unit_.uses_indirect_stub = true;
            site.counter.may_sleep = unit_.is_dormant;
            if (arch::caches_targets()) {
                flags |= ARCTALLY_CACHED;
                site.counter = plan_.counters_of(call, unit_);
            }
            insert_hook(call, arch::indirect_hook(site));
            call_label = site.label + "_call";
            insert_before(call, assembly(call_label + ":"));
        } else {
            site.counter = plan_.counters_of(call, unit_);
            insert_before(call, assembly(arch::direct_hook(site) + site.label + ":"));
        }
        counters[call] = site.counter;
        function_.sites.push_back(
            {site.label, call_label, site.counter, line_in_function(call), flags});
    }

    // The jumps are real RTL, so that GCC writes the right unwind data for the detour.
    void insert_hook(rtx_insn *call, const arch::Hook &hook)
    {
        insert_before(call, assembly(hook.head));
        if (hook.detour.empty())
            return;
        Detour detour = {gen_label_rtx(), gen_label_rtx(), call, hook.detour};
        rtx choice = gen_rtx_IF_THEN_ELSE(VOIDmode, arch::detour_condition(),
                                          gen_rtx_LABEL_REF(VOIDmode, detour.start), pc_rtx);
        link_jump(emit_jump_insn_before_noloc(gen_rtx_SET(pc_rtx, choice), call), detour.start,
                  call);
        insert_before(call, assembly(hook.tail));
        emit_label_before(detour.resume, call);
        detours_.push_back(detour);
    }

    void end_range(rtx_insn *last, const std::string &ending)
    {
        for (const Detour &detour : detours_) {
            last = emit_label_after(detour.start, emit_barrier_after(last));
            last = insert_after(last, assembly(detour.text));
            INSN_LOCATION(last) = INSN_LOCATION(detour.call);
            rtx back = gen_rtx_SET(pc_rtx, gen_rtx_LABEL_REF(VOIDmode, detour.resume));
            last = emit_jump_insn_after_noloc(back, last);
            link_jump(last, detour.resume, detour.call);
            last = emit_barrier_after(last);
        }
        detours_.clear();
        insert_after(last, assembly(ending));
    }
};

std::string name_of(const section *text)
{
    return SECTION_STYLE(text) == SECTION_NAMED ? text->named.name : ".text";
}

// Functions of the same sections can share a section of records. One that starts in its cold part
// gets its own.
std::string section_key(tree decl, const std::string &label)
{
    if (crtl->has_bb_partition &&
        BB_PARTITION(ENTRY_BLOCK_PTR_FOR_FN(cfun)->next_bb) == BB_COLD_PARTITION)
        return label;
    first_function_block_is_cold = false; // left over from the last function
    return name_of(function_section(decl)) +
           (crtl->has_bb_partition ? "," + name_of(unlikely_text_section()) : "");
}

// From the hooks pass until the function has been written; null unless its blocks are counted.
std::unique_ptr<BlockHooks> block_hooks;
int first_added;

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
        if (is_unit_plain())
            return 0;
        first_added = get_max_uid();
        insert_hooks(fun, plan);
        verify_hooks(first_added);
        if (!has_attribute(fun->decl, "naked") && !is_marked_plain(fun->decl) &&
            hook_system_calls(first_added))
            unit_.uses_system_call_stub = unit_.uses_bootstrap = true;
        return 0;
    }

private:
    Plan &plan_;
    Unit &unit_;
    unsigned serial_ = 0;
    std::set<std::string> cited_sections_;

    void insert_hooks(function *fun, const Plan &plan)
    {
        BlockPlan loads;
        bool has_pads = takes_pads(plan, unit_);
        rtx_insn *certain =
            plan.count_entries && !has_pads && !plan.runs_before_start ? certain_call() : nullptr;
        if (plan.count_blocks)
            block_hooks = std::make_unique<BlockHooks>(plan.count_entries);
        if (plan.count_calls && !has_pads)
            loads = plan_block_loads(
                plan, unit_, block_hooks ? block_hooks->places_of_register() : BlockPlaces(),
                certain);

        // -fipa-ra lets callers keep values in registers that this function leaves alone. Their
        // hooks need the scratch registers, whether or not this function has any hook itself.
        rtx_insn *position = entry_position();
        for (unsigned number : arch::scratch_registers())
            position =
                insert_after(position, gen_rtx_CLOBBER(VOIDmode, gen_rtx_REG(Pmode, number)));

        std::string label = ".Larctally" + std::to_string(serial_++);
        if (plan.runs_before_start) {
            position = insert_after(position, assembly(arch::early_hook(label)));
            unit_.uses_entry_stub = unit_.uses_bootstrap = true;
        }
        if (!plan.count_calls)
            return;

        Function function = identify_function(fun->decl);
        function.label = label;
        function.section = section_key(fun->decl, label);
        function.cites_origin =
            function.comdat.empty() && cited_sections_.insert(function.section).second;
        if (plan.is_resolver)
            function.flags |= ARCTALLY_RESOLVER;
        if (has_pads)
            function.flags |= ARCTALLY_HAS_PADS;
        bool has_door = unit_.is_dormant && !plan.runs_before_start;
        if (has_door)
            position = pad_entry(function, position, has_pads && plan.count_entries);
        rtx_insn *frame_setup = known_prologue_after(position);
        position = frame_setup ? frame_setup : position;
        std::string rare_text;
        if (!has_pads && plan.count_entries) {
            function.entry = loads.counters_of(nullptr, unit_);
            arch::EntryHook hook =
                arch::entry_hook(function.entry, label, plan.may_lack_thread_pointer);
            insert_after(position, assembly(hook.text));
            rare_text =
                hook.rare.empty() ? "" : with_frame_of_entry(hook.rare, frame_setup != nullptr);
            unit_.uses_entry_stub = true;
        }
        CallHooker calls(function, unit_, loads, certain, has_door);
        calls.run(position, rare_text);
        if (block_hooks)
            block_hooks->fill_in(function, unit_, loads, calls.counters);
        unit_.functions.push_back(std::move(function));
        unit_.uses_bootstrap = true;
    }
};

const pass_data listing_pass_data = {
    RTL_PASS, "*arctally-listing", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0,
};

class ListingPass : public rtl_opt_pass
{
public:
    ListingPass(Unit &unit, bool is_after)
        : rtl_opt_pass(listing_pass_data, g), unit_(unit), is_after_(is_after)
    {
    }

    bool gate(function *) override { return block_hooks != nullptr; }

    unsigned execute(function *) override
    {
        if (is_after_)
            std::exchange(block_hooks, nullptr)->describe(unit_.functions.back(), end_listing());
        else
            begin_listing(first_added);
        return 0;
    }

private:
    Unit &unit_;
    bool is_after_;
};

} // namespace

opt_pass *make_listing_pass(Unit &unit, bool is_after)
{
    return new ListingPass(unit, is_after);
}

opt_pass *make_hooks_pass(Plan &plan, Unit &unit)
{
    return new HooksPass(plan, unit);
}

std::string shared_hook_code(Unit &unit)
{
    if (!unit.uses_load_stub)
        return "";
    return push_section(".text.arctally", "ax", "progbits", "") + "\t.balign 16\n" +
           arch::in_native_syntax(arch::load_stub(unit.take_shared_counters("", 0))) +
           "\t.popsection\n";
}
