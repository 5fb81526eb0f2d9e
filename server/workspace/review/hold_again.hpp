#pragma once

#include "guard/discarded.hpp"
#include "workspace/review/pending.hpp"

namespace cordon {

struct HeldAgain {
  const DiscardedItem* item;
  HeldIn place = HeldIn::Layer;
  std::string why_not = {};  ///< It is empty if the item is held.
};

/// Makes discarded items held again: in the layer through which the sandbox sees the path if nothing is held there,
/// else in the quarantine. It writes no real file. A deletion of what has gone anyway is left out of the result.
std::vector<HeldAgain> hold_again(const Pending& pending, const Policy& policy, const std::vector<DiscardedItem>& items,
                                  Progress& progress);

}  // namespace cordon
