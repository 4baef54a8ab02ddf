// What the passes gather about one translation unit, for the records written at its end.
#ifndef ARCTALLY_PLUGIN_UNIT_H
#define ARCTALLY_PLUGIN_UNIT_H

#include "gcc.h"

// Counters that are reached through one base word.
struct CounterGroup {
    std::string comdat;
    unsigned size = 0;
};

struct Counter {
    int group = -1;
    unsigned index = 0;
    bool may_sleep = false;       // so that its hook has to be able to skip it
    bool has_local_delta = false; // the thread's delta is in a word of the executable's own

    bool exists() const { return group >= 0; }
    std::string base_label() const { return ".Larctally_base" + std::to_string(group); }
    std::string group_label() const { return ".Larctally_counters" + std::to_string(group); }
    int displacement() const;
};

struct Site {
    std::string label;
    std::string call_label; // of the call instruction, if `label` is elsewhere
    Counter counter;
    unsigned line = 0;
    unsigned flags = 0;
    unsigned target_register = 0; // with ARCTALLY_TARGET_IN_REGISTER
};

// A counter, or else the sum or the difference of two earlier flows.
struct FlowRecord {
    Counter counter;
    int first, second;
    bool subtracts;
};

// See arctally_stretch_record.
struct Stretch {
    std::string address;
    unsigned instructions = 0;
    unsigned flags = 0;
    unsigned lines_begun = 0;
    int flow = 0;
};

struct Function {
    std::string symbol;      // as the assembler knows it
    std::string source_name; // the symbol of the source function that it is, or is a copy of
    std::string file;
    std::string comdat;
    std::string section;
    std::string scope;     // a number for arctally_function_record::scope
    std::string label;     // the stem of its local labels
    std::string pad_label; // of its entry pad, if it has one
    unsigned line = 0;
    unsigned flags = 0;
    bool is_split = false;
    bool cites_origin = false; // its section holds the result of origin_citation
    Counter entry;
    std::vector<Site> sites;
    std::vector<FlowRecord> flows;
    std::vector<Stretch> stretches;
    std::vector<std::string> thunks;
};

// What is known of the link that the unit's code will be part of.
enum class Link { UNKNOWN, DYNAMIC, DYNAMIC_EXECUTABLE };

struct Unit {
    std::string runtime_path;
    std::vector<CounterGroup> groups;
    std::vector<Function> functions;
    Link link = Link::UNKNOWN;
    bool is_dormant = false;
    bool counts_blocks = false;
    bool uses_bootstrap = false;
    bool uses_moncontrol = false;
    bool uses_load_stub = false;
    bool uses_entry_stub = false;
    bool uses_indirect_stub = false;
    bool uses_system_call_stub = false;

    bool has_local_delta() const { return link == Link::DYNAMIC_EXECUTABLE && !is_dormant; }

    // The first of `count` counters, which are discarded along with the COMDAT group `comdat` if
    // that is not empty. Groups are kept small, so that the hooks can be short.
    Counter take_counters(const std::string &comdat, unsigned count = 1);
    // The same from one group of any size, for hooks that get their block from other code.
    Counter take_shared_counters(const std::string &comdat, unsigned count);

private:
    std::map<std::string, int> open_groups_, shared_groups_;

    Counter take_from(std::map<std::string, int> &open_groups, const std::string &comdat,
                      unsigned count, unsigned capacity);
};

#endif
