#pragma once

#include <condition_variable>
#include <list>

#include "workspace/store/kept_packs.hpp"

namespace cordon {

/// Copies packs on a thread of its own. Any thread may use it, and its copies share the work.
class PackCopier {
 public:
  void add(std::vector<DueCopy> copies);
  enum class Those {
    All,
    WithoutLink,  ///< The others are safe for as long as nothing writes into them, so a later session can finish them.
  };
  bool is_copying(Those those) const;
  /// For a file that is about to be written in place. It returns at once unless that is one of the packs.
  void await(ino_t inode) const;

 private:
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::list<DueCopy> due;
  };

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace cordon
