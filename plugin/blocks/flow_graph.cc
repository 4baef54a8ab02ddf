#include "flow_graph.h"

#include "plugin/arch.h"

namespace
{

void add_labels_in(const_rtx pattern, std::set<const_rtx> &labels)
{
    for (const_rtx label : labels_in(pattern))
        labels.insert(label);
}

// Whether control comes back from the call exactly once.
bool is_sure_to_return(rtx_insn *call)
{
    tree callee = called_function(call);
    bool only_copies = callee && fndecl_built_in_p(callee, BUILT_IN_NORMAL) &&
                       DECL_EXTERNAL(callee) &&
                       (DECL_FUNCTION_CODE(callee) == BUILT_IN_MEMCPY ||
                        DECL_FUNCTION_CODE(callee) == BUILT_IN_MEMMOVE ||
                        DECL_FUNCTION_CODE(callee) == BUILT_IN_MEMSET);

    return !SIBLING_CALL_P(call) && insn_nothrow_p(call) &&
           (only_copies ||
            (RTL_CONST_OR_PURE_CALL_P(call) && !RTL_LOOPING_CONST_OR_PURE_CALL_P(call)));
}

bool unit_calls_any(std::initializer_list<const char *> names)
{
    return std::any_of(names.begin(), names.end(), [](const char *name) {
        return symtab_node::get_for_asmname(get_identifier(name)) != nullptr;
    });
}

// Whether the unit arranges for code to be left at any instruction, and for the run to go on.
bool abandons_code()
{
    static const bool does =
        unit_calls_any({"pthread_setcanceltype"}) ||
        (unit_calls_any({"signal", "__sysv_signal", "sigaction"}) &&
         unit_calls_any({"siglongjmp", "longjmp", "_longjmp", "*__longjmp_chk", "__sigsetjmp"}));
    return does;
}

class GraphMaker
{
public:
    FlowGraph graph;

    GraphMaker()
    {
        begin_block(get_insns());
        for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
            visit(insn);
        for (size_t i = 0; i < graph.blocks.size(); i++)
            add_jumps(static_cast<int>(i));
        mark_unseen_entries();
        for (Block &block : graph.blocks)
            block.may_leave |= block.out.empty() || abandons_code();
    }

private:
    static const int none = -1;

    int open_ = none;     // the block that the next instruction belongs to
    int previous_ = none; // the block that falls into the next one
    bool is_cold_ = false;
    Frequency frequency_ = once;
    std::map<const_rtx, int> labelled_;
    std::set<const_rtx> taken_labels_;
    std::set<rtx_insn *> unclaimed_tables_;

    void add_edge(int from, int to, Edge::Kind kind)
    {
        graph.blocks[from].out.push_back(static_cast<int>(graph.edges.size()));
        graph.blocks[to].in.push_back(static_cast<int>(graph.edges.size()));
        graph.edges.push_back({from, to, kind});
    }

    void begin_block(rtx_insn *head)
    {
        open_ = static_cast<int>(graph.blocks.size());
        graph.blocks.emplace_back();
        graph.blocks[open_].head = head;
        graph.blocks[open_].is_in_cold_code = is_cold_;
        if (previous_ != none)
            add_edge(previous_, open_,
                     graph.blocks[previous_].may_leave ? Edge::RESUMES : Edge::FALLS);
        previous_ = open_;
    }

    void add_instruction(rtx_insn *insn)
    {
        if (open_ == none)
            begin_block(PREV_INSN(insn));
        Block &block = graph.blocks[open_];
        block.insns.push_back(insn);
        block.frequency = frequency_;
        bool is_call = CALL_P(insn) && arch::emits_call(insn) && !arch::is_tls_call(insn);
        block.may_leave = CALL_P(insn)
                              ? is_call && !(get_call_rtx_from(insn) && is_sure_to_return(insn))
                              : insn_could_throw_p(insn);
        if (JUMP_P(insn) || is_call || block.may_leave)
            open_ = none;
        if (!JUMP_P(insn))
            add_labels_in(PATTERN(insn), taken_labels_);
    }

    void visit(rtx_insn *insn)
    {
        frequency_ = frequency_after(insn, frequency_);
        if (LABEL_P(insn) && !jump_table_for_label(as_a<rtx_code_label *>(insn))) {
            begin_block(insn);
            labelled_[insn] = open_;
            graph.blocks[open_].is_entered_unseen =
                LABEL_PRESERVE_P(insn) || LABEL_ALT_ENTRY_P(insn);
        } else if (BARRIER_P(insn)) {
            open_ = previous_ = none;
        } else if (JUMP_TABLE_DATA_P(insn)) {
            unclaimed_tables_.insert(insn);
        } else if (starts_cold_code(insn)) {
            is_cold_ = true;
            open_ = previous_ = none;
        } else if (NONDEBUG_INSN_P(insn)) {
            add_instruction(insn);
        }
    }

    void add_jumps(int from)
    {
        Block &block = graph.blocks[from];
        rtx_insn *jump = block.insns.empty() ? nullptr : block.insns.back();
        rtx_jump_table_data *table = nullptr;
        std::set<const_rtx> labels;
        std::set<int> targets;

        if (!jump || !JUMP_P(jump))
            return;
        if (tablejump_p(jump, nullptr, &table))
            unclaimed_tables_.erase(table);
        add_labels_in(table ? PATTERN(table) : PATTERN(jump), labels);
        for (const_rtx label : labels)
            if (labelled_.count(label))
                targets.insert(labelled_[label]);
        for (int target : targets)
            add_edge(from, target, Edge::JUMPS);
        block.may_leave |= targets.empty();
        block.jumps_unseen = targets.empty() && !returnjump_p(jump);
    }

    void mark_unseen_entries()
    {
        for (unsigned i = 0; i < vec_safe_length(forced_labels); i++)
            taken_labels_.insert((*forced_labels)[i]);
        for (rtx_insn_list *list = nonlocal_goto_handler_labels; list; list = list->next())
            taken_labels_.insert(list->insn());
        for (rtx_insn *table : unclaimed_tables_)
            add_labels_in(PATTERN(table), taken_labels_);
        for (const_rtx label : taken_labels_)
            if (labelled_.count(label))
                graph.blocks[labelled_[label]].is_entered_unseen = true;
        for (Block &block : graph.blocks)
            block.is_entered_unseen |= block.in.empty();
    }
};

} // namespace

FlowGraph current_flow_graph()
{
    return GraphMaker().graph;
}
