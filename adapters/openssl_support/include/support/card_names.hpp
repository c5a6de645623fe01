#pragma once

#include <optional>
#include <string>

#include "gbp/cards.hpp"

namespace gbp::support {

// Opens the cards, and gives "cuda (NAME, unusable)" or the like. Nothing if none is usable.
template <class Card>
std::optional<std::string> start_and_name(Cards<Card>& cards) {
  std::string names;
  bool any = false;
  for (const Result<DeviceInfo>& card : cards.start()) {
    names.append(names.empty() ? "" : ", ").append(card ? card->name : "unusable");
    any = any || card;
  }
  if (!any) return std::nullopt;
  return std::string{Card::name} + " (" + names + ")";
}

}  // namespace gbp::support
