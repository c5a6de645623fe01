#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "testing.hpp"

namespace gbp::test {

// One record of a vector file: lines of `name = value`, of which `id` comes first.
struct Vector {
  std::map<std::string, std::string> fields;

  [[nodiscard]] bool is_valid() const { return fields.at("result") == "valid"; }

  [[nodiscard]] std::vector<std::uint8_t> bytes(const std::string& name) const {
    const std::string& digits = fields.at(name);
    std::vector<std::uint8_t> found(digits.size() / 2);
    for (std::size_t i = 0; i < found.size(); ++i) {
      found[i] = static_cast<std::uint8_t>(std::stoul(digits.substr(2 * i, 2), nullptr, 16));
    }
    return found;
  }

  // The fields, one after another, which must fill the array.
  template <class Array>
  [[nodiscard]] Array bytes(const auto&... names) const {
    std::vector<std::uint8_t> joined;
    (std::ranges::copy(bytes(names), std::back_inserter(joined)), ...);
    Array array{};
    REQUIRE(joined.size() == array.size());
    std::ranges::copy(joined, array.begin());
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
