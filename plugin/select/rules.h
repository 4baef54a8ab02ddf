// A filter's rules: how they are written, and what they match. Nothing here depends on GCC.
#ifndef ARCTALLY_PLUGIN_SELECT_RULES_H
#define ARCTALLY_PLUGIN_SELECT_RULES_H

#include <string>
#include <vector>

enum class Answer { no, yes, unknown };

// What one translation unit knows about a function.
struct Subject {
    std::string symbol;
    std::vector<std::string> paths; // the spellings of the file that defines it
    Answer is_in_system_header = Answer::unknown;
    long statements = -1; // negative if unknown
};

class Rules
{
public:
    // These return what is wrong, or "". `name` is as in "exclude-function".
    std::string add(const std::string &name, const std::string &value);
    std::string add_file(const std::string &path);

    static bool is_rule_name(const std::string &name);
    bool empty() const { return rules_.empty(); }

    // The last rule that matches decides. A function that is defined elsewhere is excluded only if
    // no definition could change that.
    bool excludes(const Subject &subject) const;

private:
    enum class Kind { function, file, system_headers, smaller_than };
    struct Rule {
        bool excludes;
        Kind kind;
        std::string pattern;
        long statements;
    };

    std::vector<Rule> rules_;

    static bool parse_name(const std::string &name, Rule &rule);
    static Answer matches(const Rule &rule, const Subject &subject,
                          const std::vector<std::string> &names);
    std::string add_line(std::string line);
};

#endif
