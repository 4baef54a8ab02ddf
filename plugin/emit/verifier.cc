#include "verifier.h"

namespace
{

using Registers = std::set<unsigned>;

struct RegisterUse {
    Registers at_entry, at_exit;
    // By a call's UID: what the code after it reads. `through` leaves out what the call sets.
    std::map<int, Registers> after, through;
    std::map<int, HARD_REG_SET> before; // by any instruction's UID
};

RegisterUse liveness;

bool is_wanted()
{
    const char *value = getenv("ARCTALLY_VERIFY");
    return value && strcmp(value, "1") == 0;
}

Registers hard_registers(const_bitmap live)
{
    Registers registers;
    for (unsigned number = 0; number < FIRST_PSEUDO_REGISTER; number++)
        if (bitmap_bit_p(live, static_cast<int>(number)))
            registers.insert(number);
    return registers;
}

void add_registers_in(const_rtx pattern, Registers &registers)
{
    subrtx_iterator::array_type parts;
    FOR_EACH_SUBRTX (part, parts, pattern, NONCONST)
        for (unsigned i = 0; *part && REG_P(*part) && i < REG_NREGS(*part); i++)
            registers.insert(REGNO(*part) + i);
}

// GCC counts an uninitialized variable as live, but a register that nothing has set needs no
// protection.
void note_call(rtx_insn *call, const_bitmap live_after)
{
    auto_bitmap through;
    bitmap_copy(through, live_after);
    df_simulate_defs(call, through);
    Registers &after = liveness.after[INSN_UID(call)];
    after = liveness.through[INSN_UID(call)] = hard_registers(through);
    for (unsigned number : hard_registers(live_after))
        if (set_of(regno_reg_rtx[number], call) &&
            GET_CODE(set_of(regno_reg_rtx[number], call)) == SET)
            after.insert(number);
}

// GCC takes the registers of -fzero-call-used-regs to be live through a tail call, where it clears
// none. So they are kept out of its sight.
void analyze_without_cleared_registers()
{
    HARD_REG_SET cleared = crtl->must_be_zero_on_return;

    CLEAR_HARD_REG_SET(crtl->must_be_zero_on_return);
    df_update_exit_block_uses();
    df_analyze();
    crtl->must_be_zero_on_return = cleared;
    df_update_exit_block_uses();
}

const pass_data liveness_pass_data = {
    RTL_PASS, "*arctally-liveness", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0,
};

class LivenessPass : public rtl_opt_pass
{
public:
    LivenessPass() : rtl_opt_pass(liveness_pass_data, g) {}

    bool gate(function *) override { return is_wanted(); }

    unsigned execute(function *fun) override
    {
        auto_bitmap live;
        basic_block block = nullptr;

        analyze_without_cleared_registers();
        liveness = RegisterUse();
        bitmap_and(live, DF_LR_OUT(ENTRY_BLOCK_PTR_FOR_FN(fun)), df->entry_block_defs);
        liveness.at_entry = hard_registers(live);
        liveness.at_exit = hard_registers(df->exit_block_uses);
        FOR_EACH_BB_FN (block, fun) {
            bitmap_copy(live, DF_LR_OUT(block));
            df_simulate_initialize_backwards(block, live);
            for (rtx_insn *insn = BB_END(block); insn != PREV_INSN(BB_HEAD(block));
                 insn = PREV_INSN(insn)) {
                if (CALL_P(insn))
                    note_call(insn, live);
                df_simulate_one_insn_backwards(block, insn, live);
                if (NONDEBUG_INSN_P(insn))
                    REG_SET_TO_HARD_REG_SET(liveness.before[INSN_UID(insn)], live);
            }
        }
        return 0;
    }
};

// What the hooks have done on the way to one of their instructions.
struct Path {
    bool is_reached = true;
    bool has_used_stack = false;
    // Whose first value each register holds, or INVALID_REGNUM. One that is absent holds its own.
    std::map<unsigned, unsigned> holds, saved;

    unsigned value_of(unsigned reg) const { return holds.count(reg) ? holds.at(reg) : reg; }

    void merge(const Path &other)
    {
        if (!is_reached || !other.is_reached) {
            *this = is_reached ? *this : other;
            return;
        }
        has_used_stack |= other.has_used_stack;
        for (unsigned reg = 0; reg < FIRST_PSEUDO_REGISTER; reg++)
            if (value_of(reg) != other.value_of(reg))
                holds[reg] = INVALID_REGNUM;
    }
};

// Follows the hooks between two of the program's instructions.
class Gap
{
public:
    Path path;
    Registers loaded; // with the target of the call that follows

    // NOLINTNEXTLINE(misc-no-recursion): one step, into a detour
    void follow(const rtx_insn *insn)
    {
        if (LABEL_P(insn)) {
            arrive(std::to_string(INSN_UID(insn)));
        } else if (JUMP_P(insn) && any_condjump_p(insn)) {
            Path straight_on = path;
            for (const rtx_insn *next = JUMP_LABEL_AS_INSN(insn); !BARRIER_P(next);
                 next = NEXT_INSN(next))
                follow(next);
            path = straight_on;
        } else if (JUMP_P(insn)) {
            branch_to(std::to_string(INSN_UID(JUMP_LABEL(insn))));
            path.is_reached = false;
        } else if (INSN_P(insn) && GET_CODE(PATTERN(insn)) == SET) {
            load(PATTERN(insn));
        } else if (INSN_P(insn) && GET_CODE(PATTERN(insn)) == ASM_INPUT) {
            std::istringstream text(XSTR(PATTERN(insn), 0));
            for (std::string line; std::getline(text, line);)
                follow_line(line);
        }
    }

private:
    std::map<std::string, Path> branches_;

    // A block's hook may come first, and use the register that is then loaded.
    void load(const_rtx set)
    {
        Registers sources;
        add_registers_in(SET_SRC(set), sources);
        add_registers_in(SET_DEST(set), loaded);
        if (REG_P(SET_DEST(set)))
            path.holds[REGNO(SET_DEST(set))] =
                std::all_of(sources.begin(), sources.end(),
                            [&](unsigned reg) { return path.value_of(reg) == reg; })
                    ? REGNO(SET_DEST(set))
                    : INVALID_REGNUM;
    }

    void branch_to(const std::string &label)
    {
        branches_.emplace(label, path).first->second.merge(path);
    }

    void arrive(const std::string &label)
    {
        if (branches_.count(label))
            path.merge(branches_[label]);
    }

    void follow_line(std::string line)
    {
        std::replace(line.begin(), line.end(), ',', ' ');
        std::istringstream words(line);
        std::string first;
        std::vector<std::string> operands;

        words >> first;
        for (std::string word; words >> word;)
            operands.push_back(word);
        if (!first.empty() && first.back() == ':')
            arrive(first.substr(0, first.size() - 1));
        else if (!first.empty() && first[0] != '.')
            for (const Effect &effect : arch::effects_of(first, operands))
                apply(effect, line);
    }

    void apply(const Effect &effect, const std::string &line)
    {
        path.has_used_stack |= effect.kind == Effect::USES_STACK || effect.kind == Effect::SAVES;
        if (effect.kind == Effect::WRITES)
            path.holds[effect.reg] = INVALID_REGNUM;
        else if (effect.kind == Effect::COPIES)
            path.holds[effect.reg] = path.value_of(effect.source);
        else if (effect.kind == Effect::SWAPS)
            std::swap(path.holds.emplace(effect.reg, effect.reg).first->second,
                      path.holds.emplace(effect.source, effect.source).first->second);
        else if (effect.kind == Effect::SAVES || effect.kind == Effect::PARKS)
            path.saved[effect.reg] = path.value_of(effect.reg);
        else if (effect.kind == Effect::RESTORES)
            path.holds[effect.reg] = path.saved.emplace(effect.reg, INVALID_REGNUM).first->second;
        else if (effect.kind == Effect::BRANCHES)
            branch_to(effect.label);
        else if (effect.kind == Effect::STOPS)
            path.is_reached = false;
        else if (effect.kind == Effect::UNKNOWN)
            error("arctally: the verifier does not know the instruction %qs", line.c_str());
    }
};

void complain(const std::string &what)
{
    error_at(DECL_SOURCE_LOCATION(current_function_decl), "arctally: a hook in %qs overwrites %s",
             current_function_name(), what.c_str());
}

bool reads_stack(rtx_insn *call)
{
    return MEM_P(*call_target(call)) && reg_mentioned_p(stack_pointer_rtx, *call_target(call));
}

// What is live ahead of the first instruction from `insn` on that was there when GCC was asked. The
// later ones pad, or mark branch targets. Null if the code ends first.
const HARD_REG_SET *live_from(const rtx_insn *insn)
{
    for (; insn && !BARRIER_P(insn); insn = NEXT_INSN(insn))
        if (liveness.before.count(INSN_UID(insn)))
            return &liveness.before[INSN_UID(insn)];
    return nullptr;
}

// `previous` and `end` are the program's own instructions or labels around the gap.
void check_gap(const Gap &gap, rtx_insn *previous, rtx_insn *end)
{
    rtx_insn *next = LABEL_P(end) ? nullptr : end;
    Registers live;
    Registers target;
    bool has_frame = previous != nullptr;

    if (next && CALL_P(next) && liveness.through.count(INSN_UID(next))) {
        live = liveness.through[INSN_UID(next)];
        for (rtx use = CALL_INSN_FUNCTION_USAGE(next); use; use = XEXP(use, 1))
            if (GET_CODE(XEXP(use, 0)) == USE)
                add_registers_in(XEXP(use, 0), live);
        add_registers_in(*call_target(next), target);
        has_frame &= !SIBLING_CALL_P(next) || reads_stack(next);
    } else if (next && returnjump_p(next)) {
        live = liveness.at_exit;
        add_registers_in(PATTERN(next), live);
        has_frame = false;
    } else if (!previous) {
        live = liveness.at_entry;
    } else if (liveness.after.count(INSN_UID(previous))) {
        live = liveness.after[INSN_UID(previous)];
    } else if (const HARD_REG_SET *ahead = live_from(end)) {
        for (unsigned reg = 0; reg < FIRST_PSEUDO_REGISTER; reg++)
            if (TEST_HARD_REG_BIT(*ahead, reg))
                live.insert(reg);
    } else if (gap.path.has_used_stack) {
        complain("the stack at a place where it is not known to be free");
    }

    for (unsigned reg = 0; reg < FIRST_PSEUDO_REGISTER; reg++)
        if ((live.count(reg) && gap.loaded.count(reg)) ||
            ((live.count(reg) || target.count(reg)) && gap.path.value_of(reg) != reg))
            complain(std::string("the live register ") + reg_names[reg]);
    if (gap.path.has_used_stack && has_frame && arch::uses_red_zone())
        complain("the red zone");
}

} // namespace

opt_pass *make_liveness_pass()
{
    return new LivenessPass();
}

void verify_hooks(int first_added)
{
    if (!is_wanted())
        return;
    Gap gap;
    rtx_insn *previous = nullptr;
    bool has_hooks = false;

    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
        if (BARRIER_P(insn)) {
            gap = Gap();
            gap.path.is_reached = has_hooks = false; // a detour was followed from its branch
        } else if (INSN_UID(insn) >= first_added) {
            has_hooks = true;
            gap.follow(insn);
        } else if (NONDEBUG_INSN_P(insn) || LABEL_P(insn)) {
            if (has_hooks && gap.path.is_reached)
                check_gap(gap, previous, insn);
            if (previous || has_hooks)
                previous = insn;
            gap = Gap();
            has_hooks = false;
        }
    }
}
