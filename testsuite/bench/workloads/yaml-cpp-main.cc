// usage: program [ROUNDS]
#include "yaml-cpp/yaml.h"

#include <cstdio>
#include <cstdlib>
#include <string>

int main(int count, char **words)
{
    const long rounds = count > 1 ? std::strtol(words[1], nullptr, 10) : 20;
    std::string text;
    size_t size = 0;

    for (int i = 0; i < 1000; i++)
        text += "- name: item " + std::to_string(i) + "\n  tags: [red, \"green\", blue]\n" +
                "  size: {width: " + std::to_string(i % 97) + ", height: 2.5}\n";
    for (long round = 0; round < rounds; round++) {
        YAML::Node items = YAML::Load(text);
        for (const YAML::Node &item : items)
            size += item["size"]["width"].as<size_t>();
        size += YAML::Dump(items).size();
    }
    std::printf("%zu\n", size);
}
