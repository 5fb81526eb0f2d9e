#pragma once

// Which of a session's changes to protected files only follow one of the human's branches, as after `git switch`.
//
// It reads objects through git/commit_reader.hpp, and so belongs in a child process with limits.

#include <string>
#include <string_view>
#include <vector>

#include "git/branch_log.hpp"
#include "git/digest.hpp"

namespace cordon {

/// Ids are hexadecimal, as git_hex_id() gives them.
struct WantedFile {
  std::string path;       ///< It starts at the top of the checkout.
  std::string blob;       ///< It is that of the session's version, or empty if the session has deleted the file.
  unsigned mode = 0;      ///< Only 0100644 and 0100755 land. A deletion needs none.
  std::string real_blob;  ///< It is that of the real file, or empty if nothing at all is there.
  CORDON_FIELDS(path, blob, mode, real_blob)
};

struct LandingQuestion {
  std::string common_directory;
  std::string own_directory;  ///< It holds the checkout's HEAD.
  std::vector<Tip> history;
  std::vector<WantedFile> files;
  CORDON_FIELDS(common_directory, own_directory, history, files)
};

struct LandingAnswer {
  Strings paths;  ///< These may land.
  CORDON_FIELDS(paths)
};

/// The same, from JSON to JSON. Nothing lands for a request that is no LandingQuestion.
std::string answer_landing_question(std::string_view request);

}  // namespace cordon
