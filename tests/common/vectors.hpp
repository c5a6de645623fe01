#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "testing.hpp"

namespace gbp::test {

// One record of a vector file: lines of `name = value`, of which `id` comes first.
struct Vector {
  std::map<std::string, std::string> fields;

  template <class Array>
  [[nodiscard]] Array bytes(const std::string& name) const {
    const std::string& digits = fields.at(name);
    Array array{};
    REQUIRE(digits.size() == 2 * array.size());
    for (std::size_t i = 0; i < array.size(); ++i) {
      array[i] = static_cast<std::uint8_t>(std::stoul(digits.substr(2 * i, 2), nullptr, 16));
    }
    return array;
  }
};

// Skips the program if the file is absent.
inline std::vector<Vector> read_vectors(const std::string& name) {
  const std::string path = environment("GBP_VECTORS", GBP_DEFAULT_VECTORS) + "/" + name;
  std::ifstream file{path};
  if (!file) skip(path + " is absent; GBP_VECTORS names the folder");
  std::vector<Vector> vectors;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words{line};
    std::string field;
    std::string equals;
    std::string value;
    words >> field >> equals >> value;
    if (equals != "=" || field.starts_with('#')) continue;
    if (field == "id") vectors.emplace_back();
    if (!vectors.empty()) vectors.back().fields[field] = value;
  }
  REQUIRE(!vectors.empty());
  return vectors;
}

}  // namespace gbp::test
