// The variables and files in which each service's own tools keep their settings.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

namespace sparsefeed::remote {

// The first of them that is set and not empty, without white space around it. Throws if it could
// not stand in a header.
std::string variable(std::initializer_list<const char*> names);

// The path in that variable, or else `otherwise`. A leading ~ stands for HOME.
std::filesystem::path path_in(const char* name, const std::filesystem::path& otherwise);

// Empty if there is no such file. Errors never quote from it.
std::string read_settings_file(const std::filesystem::path& path);

// Without white space around it. Throws, naming only `source`, if it has a control character.
std::string header_value(std::string text, const std::string& source);

}  // namespace sparsefeed::remote
