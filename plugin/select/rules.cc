#include "rules.h"

#include "lib/layout/forms.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <fnmatch.h>

// GCC exports the demangler of its own libiberty, but installs no header for it.
extern "C" char *cplus_demangle_v3(const char *symbol, int options) __attribute__((weak));

namespace
{

const char blanks[] = " \t";
const size_t largest_file = size_t{16} << 20;

std::string trimmed(std::string text)
{
    text.erase(text.find_last_not_of(blanks) + 1);
    return text.erase(0, text.find_first_not_of(blanks));
}

std::string take_word(std::string &text)
{
    std::string word = text.substr(0, text.find_first_of(blanks));
    text = trimmed(text.substr(word.size()));
    return word;
}

bool is_control(char byte)
{
    return (static_cast<unsigned char>(byte) < ' ' && byte != '\t') || byte == '\x7f';
}

std::string quoted(std::string text)
{
    text.resize(std::min<size_t>(text.size(), 200));
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return "'" + text + "'";
}

// Returns what went wrong, or "".
std::string read_file(const std::string &path, std::string &text)
{
    FILE *file = fopen(path.c_str(), "rb");
    if (!file)
        return strerror(errno);
    char block[4096];
    while (text.size() <= largest_file && !feof(file) && !ferror(file))
        text.append(block, fread(block, 1, sizeof block, file));
    std::string problem = ferror(file) ? strerror(errno) : "";
    fclose(file);
    if (text.find('\0') != std::string::npos)
        return "it is not text in UTF-8; save it in that encoding";
    return text.size() > largest_file ? "it is larger than 16 MiB" : problem;
}

// From malloc, or null. __cxa_demangle refuses a symbol of more than 1024 bytes.
char *demangle(const std::string &symbol)
{
    const int parameters = 1 << 0, no_recursion_limit = 1 << 18;
    int status = 0;
    char *name = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status);
    if (!name && cplus_demangle_v3)
        name = cplus_demangle_v3(symbol.c_str(), parameters | no_recursion_limit);
    return name;
}

// The symbol, and the source name in each of its forms.
std::vector<std::string> names_of(const std::string &symbol)
{
    // Nested functions and OpenMP's outlined bodies are named with a suffix.
    std::string stem = symbol.substr(0, symbol.find('.', 1));
    std::vector<std::string> names = {symbol, stem};
    char *form = stem.compare(0, 2, "_Z") == 0 ? demangle(stem) : nullptr;
    if (form) {
        names.emplace_back(form);
        for (auto shorten : shortenings) {
            shorten(form);
            names.emplace_back(form);
        }
        free(form);
    }
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

bool name_matches(const std::string &name, const std::string &pattern)
{
    return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

// The pattern may start at any folder of the path, and end at any.
bool path_matches(const std::string &path, const std::string &pattern)
{
    for (size_t at = 0;; at++) {
        if (fnmatch(pattern.c_str(), path.c_str() + at, FNM_LEADING_DIR) == 0)
            return true;
        if ((at = path.find('/', at)) == std::string::npos)
            return false;
    }
}

Answer any_matches(const std::vector<std::string> &texts, const std::string &pattern,
                   bool (*matches)(const std::string &, const std::string &))
{
    for (const std::string &text : texts)
        if (matches(text, pattern))
            return Answer::yes;
    return texts.empty() ? Answer::unknown : Answer::no;
}

} // namespace

bool Rules::parse_name(const std::string &name, Rule &rule)
{
    const std::pair<const char *, Kind> kinds[] = {{"function", Kind::function},
                                                   {"file", Kind::file},
                                                   {"system-headers", Kind::system_headers},
                                                   {"smaller-than", Kind::smaller_than}};
    for (const std::string action : {"include-", "exclude-"})
        for (const auto &kind : kinds)
            if (name == action + kind.first) {
                rule = {action == "exclude-", kind.second, "", 0};
                return true;
            }
    return false;
}

bool Rules::is_rule_name(const std::string &name)
{
    Rule rule = {};
    return parse_name(name, rule);
}

std::string Rules::add(const std::string &name, const std::string &value)
{
    Rule rule = {};
    if (!parse_name(name, rule))
        return "a rule is 'include' or 'exclude', and then 'function PATTERN', 'file PATTERN', "
               "'system-headers' or 'smaller-than N'";
    rule.pattern = value;
    if (rule.kind == Kind::system_headers) {
        if (!value.empty())
            return "it takes no value";
    } else if (rule.kind == Kind::smaller_than) {
        if (value.empty() || value.size() > 9 ||
            value.find_first_not_of("0123456789") != std::string::npos)
            return "it needs a number of statements, such as 10";
        rule.statements = strtol(value.c_str(), nullptr, 10);
    } else if (value.empty()) {
        return "it needs a name or a pattern";
    } else if (rule.kind == Kind::file) {
        while (rule.pattern.size() > 2 && rule.pattern.compare(0, 2, "./") == 0)
            rule.pattern.erase(0, 2);
        if (rule.pattern.back() == '/')
            rule.pattern += '*';
    } else if (value.find_first_of(" \t,") != std::string::npos &&
               value.find_first_of("(<*") == std::string::npos &&
               value.find("operator") == std::string::npos) {
        return "it takes one function; write a rule for each";
    }
    rules_.push_back(rule);
    return "";
}

std::string Rules::add_line(std::string line)
{
    // No-break spaces come with text copied from a web page.
    for (size_t at = 0; (at = line.find("\xc2\xa0", at)) != std::string::npos;)
        line.replace(at, 2, " ");
    // A '#' inside a word is part of a name, as in {lambda()#1}.
    for (size_t at = 0; (at = line.find('#', at)) != std::string::npos; at++)
        if (at == 0 || strchr(blanks, line[at - 1]))
            line.erase(at);
    line = trimmed(line);
    if (line.empty())
        return "";
    if (std::any_of(line.begin(), line.end(), is_control))
        return quoted(line) + ": it has a control character";

    std::string value = line;
    std::string name = take_word(value);
    name += "-" + take_word(value);
    if (value.size() >= 2 && strchr("\"'", value[0]) && value.back() == value[0])
        value = value.substr(1, value.size() - 2);
    std::string problem = add(name, value);
    return problem.empty() ? "" : quoted(line) + ": " + problem;
}

std::string Rules::add_file(const std::string &path)
{
    std::string text;
    std::string problem = read_file(path, text);
    if (!problem.empty())
        return path + ": cannot read this filter: " + problem;

    size_t at = text.compare(0, 3, "\xef\xbb\xbf") == 0 ? 3 : 0;
    for (unsigned number = 1; at < text.size(); number++) {
        size_t end = std::min(text.find_first_of("\r\n", at), text.size());
        problem = add_line(text.substr(at, end - at));
        if (!problem.empty())
            return problem.insert(0, path + ":" + std::to_string(number) + ": ");
        at = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    }
    return "";
}

Answer Rules::matches(const Rule &rule, const Subject &subject,
                      const std::vector<std::string> &names)
{
    switch (rule.kind) {
    case Kind::function:
        return any_matches(names, rule.pattern, name_matches);
    case Kind::file:
        return any_matches(subject.paths, rule.pattern, path_matches);
    case Kind::system_headers:
        return subject.is_in_system_header;
    default:
        if (subject.statements < 0)
            return Answer::unknown;
        return subject.statements < rule.statements ? Answer::yes : Answer::no;
    }
}

bool Rules::excludes(const Subject &subject) const
{
    std::vector<std::string> names = names_of(subject.symbol);
    for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
        Answer answer = matches(*rule, subject, names);
        if (answer == Answer::yes || (answer == Answer::unknown && !rule->excludes))
            return rule->excludes;
    }
    return !empty() && !rules_.front().excludes;
}
