#pragma once

#include "workspace/undo/git_draft.hpp"

namespace cordon {

/// A repository that a call has made goes whole, or stays whole if somebody else has anything in it.
void remove_whole_repositories(GitDraft& draft);
/// Leaves a call's objects to git's own gc, and brings back those that gc has taken and that are needed again.
void keep_git_objects(GitDraft& draft);

}  // namespace cordon
