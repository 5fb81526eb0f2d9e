#!/bin/sh
# This script stands in for git where there is no listener. When a write is refused, git goes on or dies midway, and
# leaves half of one commit and half of another. So the script stops git where its writes are known beforehand, and
# otherwise puts back what git did. It runs confined: it is a convenience, not a boundary. Start reading at main, at
# the end.
#
# These variables are shared between functions. Any other variable belongs to the function that sets it.
#   real_git           The git that this script stands in for.
#   verb               The git command, such as "switch".
#   verb_position      The number of arguments before the verb.
#   stash_action       The word after "stash", such as "pop".
#   revision           The revision that the arguments name, if any.
#   flags              The verb's options between spaces, with "-fd" split into "-f" and "-d".
#   git_options      * The arguments before the verb.
#   before_dashes    * The verb's arguments before "--".
#   after_dashes     * The verb's arguments after "--".
#   operands         * The verb's arguments that are neither options nor the revision. Most are paths.
#   dashes             "--" if the arguments hold it, and otherwise empty.
#   top, prefix        The top of the work tree, and the path from there to the current directory.
#   git_dir            The git directory of this work tree.
#   common_dir         The git directory that all work trees of the repository share.
#   index_file         The repository's index.
#   patch_input        The standard input for the dry runs of "git apply".
#   old_head           The commit at HEAD before git ran, or the empty tree if there was none.
#   old_branches       The branches that were checked out or being rebased before git ran.
#   old_tree           A tree object that holds the work tree as it was before git ran.
#   git_status         The exit status of the real git.
#   refused_path       The path that git may not write.
#   grant              The path that the user has to allow so that git may write it.
#   tmp                A directory that is removed on exit.
# A variable marked * holds shell-quoted words for ask_git, because sh has no arrays.
#
# These files are under $tmp. A list holds one path a line, relative to the top of the work tree.
#   patch              The patch that "git apply" was given on standard input.
#   planned            The list of paths that git is certain to write.
#   old-index          A copy of the index.
#   old-entries        The entries of that index, as text.
#   old-refs           The refs and their values. Its modification time tells when the snapshot was taken.
#   old-stashes        A copy of the log that holds the stashes.
#   old-state/         Copies of HEAD and of the files of an operation in progress, such as a rebase.
#   snapshot-index     The index from which old_tree is written.
#   snapshot-objects/  The objects of old_tree that the repository lacks.
#   edited             The list of tracked paths that differed from HEAD before git ran.
#   dirty              The same list, but with the untracked paths too.
#   trace              git's own record of the steps that it took.
#   reindexed          The list of paths whose index entry git changed.
#   added              The list of reindexed paths that old_head lacks.
#   vanished           The list of added paths that have no file.
#   stale              The list of reindexed paths that git deleted, or whose file differs from the index.
#   intended           The list of paths that git was about to write when it failed.
#   conflicts          The list of paths with a merge conflict.

# ---- Helpers ----

# Prints $1 quoted for the shell.
shell_quote() {
  printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"
}

# Succeeds if the verb was given any of these options.
has_flag() {
  for flag; do
    case $flags in
      *" $flag "*) return 0 ;;
    esac
  done
  return 1
}

# Prints those lines of standard input that are also in the file $1.
keep_listed_in() {
  awk 'FILENAME == ARGV[1] { listed[$0]; next } $0 in listed' "$1" -
}

# Succeeds if standard input has a line that is not empty.
is_not_empty() {
  grep -q .
}

# Runs git where the caller would, without hooks and in the C locale, on arguments that are already shell-quoted.
ask_git() {
  settings='-c core.hooksPath=/dev/null -c core.quotePath=false -c diff.relative=false'
  eval "LC_ALL=C \"\$real_git\" $git_options $settings $*" 2>/dev/null
}

# Finds the parts of the repository that the command works on.
locate_repository() {
  top=$(ask_git rev-parse --show-toplevel)
  prefix=$(ask_git rev-parse --show-prefix)
  git_dir=$(ask_git rev-parse --absolute-git-dir)
  common_dir=$(git_at_top rev-parse --path-format=absolute --git-common-dir)
  index_file=${GIT_INDEX_FILE:-$git_dir/index}
}

# Runs git at the top of the work tree, without hooks.
git_at_top() {
  "$real_git" -C "$top" --git-dir="$git_dir" --work-tree=. \
    -c core.hooksPath=/dev/null -c core.quotePath=false "$@" 2>/dev/null
}

# Runs git on the snapshot's own index and objects, so that the snapshot leaves nothing in the repository.
git_on_snapshot() (
  export GIT_INDEX_FILE="$tmp/snapshot-index"
  export GIT_OBJECT_DIRECTORY="$tmp/snapshot-objects"
  export GIT_ALTERNATE_OBJECT_DIRECTORIES="$common_dir/objects"
  git_at_top -c core.splitIndex=false -c core.safecrlf=false "$@"
)

# Lists the paths that "git diff" reports for these options and revisions.
list_changes() {
  git_at_top diff --name-only --no-renames --ignore-submodules "$@" --
}

# Lists the paths that the given "git apply" command touches, reading it in reverse too for the old names of renames.
list_patched_paths() {
  {
    "$@" --numstat && "$@" --numstat -R
  } | cut -f3-
}

# Creates $tmp, and has it removed on exit.
create_tmp() {
  tmp=$(mktemp -d "${TMPDIR:-/tmp}/cordon-git.XXXXXX") || return 1
  trap 'rm -rf "$tmp"' EXIT
}

# ---- Finding the real git ----

# Sets real_git to the first git after this script on PATH, or to the first of all if this script is not on PATH.
find_real_git() {
  real_git=''
  passed_self=''
  unsearched=$PATH:
  while [ -n "$unsearched" ]; do
    candidate=${unsearched%%:*}/git
    unsearched=${unsearched#*:}
    # shellcheck disable=SC3013 # The sh of both Linux and macOS has -ef.
    if [ "$candidate" -ef "$0" ]; then
      passed_self=yes
      real_git=''
    elif [ -z "$real_git" ] && [ -f "$candidate" ] && [ -x "$candidate" ]; then
      real_git=$candidate
      if [ -n "$passed_self" ]; then
        break
      fi
    fi
  done
  if [ -z "$real_git" ]; then
    echo 'git: command not found' >&2
    exit 127
  fi
}

# ---- Sorting the arguments ----

# Sets verb and verb_position without starting a process, because every git command comes through here.
find_verb() {
  verb=''
  verb_position=0
  is_option_value=''
  for word; do
    if [ -n "$is_option_value" ]; then
      is_option_value=''
    else
      case $word in
        -C | -c | --git-dir | --work-tree | --namespace | --config-env | --attr-source) is_option_value=yes ;;
        -*) ;;
        *)
          verb=$word
          return
          ;;
      esac
    fi
    verb_position=$((verb_position + 1))
  done
}

# Succeeds if the verb is one that can write to the work tree.
is_guarded_verb() {
  case $verb in
    checkout | switch | merge | pull | rebase | reset | restore | cherry-pick | revert | am | stash) return 0 ;;
    clean | rm | mv | apply | bisect) return 0 ;;
    *) return 1 ;;
  esac
}

# Sets git_options.
quote_git_options() {
  git_options=''
  position=0
  while [ "$position" -lt "$verb_position" ]; do
    git_options="$git_options $(shell_quote "$1")"
    position=$((position + 1))
    shift
  done
}

# Sorts the arguments into git's own options and the verb's flags, revision and operands.
sort_arguments() {
  before_dashes=''
  dashes=''
  after_dashes=''
  flags=''
  operands=''
  revision=''
  stash_action=''

  quote_git_options "$@"
  shift $((verb_position + 1))

  if [ "$verb" = stash ] && [ $# -gt 0 ]; then
    case $1 in
      -?*) ;;
      *)
        stash_action=$1
        shift
        ;;
    esac
  fi

  previous=''
  for word; do
    quoted=$(shell_quote "$word")
    if [ -n "$dashes" ]; then
      after_dashes="$after_dashes $quoted"
      operands="$operands $quoted"
    elif takes_value "$previous"; then
      before_dashes="$before_dashes $quoted"
      if [ "$verb" = restore ]; then
        revision=$word
      fi
      previous=''
    elif [ "$word" = -- ]; then
      dashes=--
    else
      before_dashes="$before_dashes $quoted"
      if ! takes_value "$word"; then
        sort_word "$word" "$quoted"
      fi
      previous=$word
    fi
  done
}

# Succeeds if the option $1 is followed by a value that could be mistaken for an operand.
takes_value() {
  case $verb:$1 in
    restore:-s | restore:--source | stash:-m | stash:--message) return 0 ;;
    checkout:-[bB] | checkout:--orphan | switch:-[cC] | switch:--*create | switch:--orphan) return 0 ;;
    *) return 1 ;;
  esac
}

# Adds the word $1, whose quoted form is $2, to the flags, the revision or the operands.
sort_word() {
  case $verb:$1 in
    restore:--source=*) revision=${1#*=} ;;
    "$verb":--*) flags="$flags $1 " ;;
    "$verb":-[XbBcC]?*) ;; # The rest of the word is the value of the option.
    "$verb":-?*) flags="$flags$(printf %s "${1#-}" | sed 's/./ -& /g')" ;;
    stash:* | apply:* | restore:*) operands="$operands $2" ;;
    *)
      if [ -n "$revision" ] || ! accept_as_revision "$1"; then
        operands="$operands $2"
      fi
      ;;
  esac
}

# Sets revision to $1 if git knows it as one, where "-" stands for the previous branch.
accept_as_revision() {
  candidate=$1
  if [ "$candidate" = - ]; then
    candidate='@{-1}'
  fi
  if [ -z "$(ask_git rev-parse -q --verify "$(shell_quote "$candidate^{tree}")")" ]; then
    return 1
  fi
  revision=$candidate
}

# Succeeds if the verb, with these flags, writes to the work tree.
writes_work_tree() {
  case $verb:$stash_action in
    reset:) has_flag --hard --merge --keep ;;
    restore:) has_flag -W --worktree || ! has_flag -S --staged ;;
    apply:) has_flag --apply || ! has_flag --cached --check --stat --numstat --summary ;;
    rm: | mv: | clean:) ! has_flag --cached -n --dry-run ;;
    stash:list | stash:show | stash:drop | stash:clear | stash:create | stash:store) return 1 ;;
    *) return 0 ;;
  esac
}

# Succeeds if the command writes to a work tree, unless it asks for help or lets the user pick the changes.
needs_guard() {
  if has_flag -h --help -p --patch || ! writes_work_tree; then
    return 1
  fi
  [ "$(ask_git rev-parse --is-inside-work-tree)" = true ]
}

# ---- Telling whether a path is refused ----

# Succeeds if $1 is unwritable although its mode allows writing, since git simply replaces a file with a read-only mode.
is_locked() {
  [ -e "$1" ] && [ ! -w "$1" ] && [ ! -L "$1" ] && [ -n "$(find "$1" -prune -perm -200)" ]
}

# Succeeds if $1 is a file, a directory or a link, even a dangling one.
exists() {
  [ -e "$1" ] || [ -L "$1" ]
}

# Succeeds if the missing name $2 is refused, where $1 is "allow" or "refuse" to assume so, or "probe" to try it.
is_new_name_refused() {
  case $1 in
    allow) return 1 ;;
    refuse) return 0 ;;
  esac
  if ! mkdir "$2" 2>/dev/null; then
    return 0
  fi
  rmdir "$2" 2>/dev/null
  return 1
}

# Sets refused_path and grant from the first refused path on standard input, with $1 as for is_new_name_refused.
find_refused_path() {
  while IFS= read -r refused_path; do
    # Where directories are missing, git's first write is to create the outermost of them.
    grant=$top/${refused_path%/}
    while ! exists "${grant%/*}"; do
      grant=${grant%/*}
    done

    if is_locked "$grant" || is_locked "${grant%/*}"; then
      # One grant for the outermost locked directory covers everything in it.
      while [ "$grant" != "$top" ] && is_locked "${grant%/*}"; do
        grant=${grant%/*}
      done
      return 0
    fi
    if ! exists "$grant" && [ -w "${grant%/*}/." ] && is_new_name_refused "$1" "$grant"; then
      return 0
    fi
  done
  return 1
}

# Tells the user the refused path, the outcome $1 and the grant that allows the write, and exits.
exit_with_refusal() {
  case $grant in
    *[!A-Za-z0-9_./-]*) grant=$(shell_quote "$grant") ;;
  esac
  printf 'cordon: git may not write %s, so %s\n' "$refused_path" "$1" >&2
  printf '        to allow it, the user can type: /cordon:allow write %s\n' "$grant" >&2
  exit 1
}

# ---- Stopping beforehand ----

# Runs the caller's command as a dry run, with these further options.
dry_run() {
  ask_git "$verb $before_dashes -n $* $dashes $after_dashes" </dev/null
}

# Lists the operands that "git diff" reports for these shell-quoted options and revisions.
list_changed_operands() {
  ask_git "diff --name-only --no-renames --ignore-submodules $* -- $operands"
}

# Lists what "git clean" removes, with everything inside the directories that it names.
plan_clean() {
  dry_run --no-quiet --no-interactive | sed -n 's/^Would remove //p' | while IFS= read -r removed; do
    (cd "$top" && find "./$prefix$removed") | sed 's|^\./||'
  done
}

# Succeeds if "git apply" reads its patch from standard input.
reads_patch_from_stdin() {
  case "$before_dashes$after_dashes " in
    *" '-' "*) return 0 ;;
  esac
  [ -z "$operands" ]
}

# Runs the caller's "git apply" with further options that keep it from writing.
dry_run_apply() {
  ask_git "apply $before_dashes $* $after_dashes" <"$patch_input"
}

# Lists what "git apply" writes, and keeps a patch from standard input so that the real git can still read it.
plan_apply() {
  patch_input=/dev/null
  if reads_patch_from_stdin && cat >"$tmp/patch"; then
    patch_input=$tmp/patch
    exec <"$tmp/patch"
  fi
  if dry_run_apply --check >/dev/null; then
    list_patched_paths dry_run_apply
  fi
}

# Lists what "git reset --hard" overwrites.
plan_reset() {
  if has_flag --hard && [ -z "$operands" ]; then
    list_changes "${revision:-HEAD}"
  fi
}

# Lists what "git restore" overwrites.
plan_restore() {
  if [ -z "$operands" ]; then
    return
  elif [ -n "$revision" ]; then
    list_changed_operands "$(shell_quote "$revision")"
  elif has_flag -S --staged; then
    list_changed_operands HEAD
  else
    list_changed_operands
  fi
}

# Lists what a forced checkout or switch, or a checkout of paths, overwrites.
plan_checkout() {
  if [ -z "$operands" ]; then
    if has_flag -f --force --discard-changes; then
      list_changes "${revision:-HEAD}"
    fi
  elif [ "$verb" = switch ]; then
    return
  elif [ -n "$revision" ]; then
    # A checkout of paths leaves alone the files that the revision lacks.
    list_changed_operands --diff-filter=a "$(shell_quote "$revision")"
  else
    list_changed_operands
  fi
}

# Lists what making a stash takes out of the work tree.
plan_stash_push() {
  if [ "$stash_action" = save ]; then
    operands='' # The words after "save" are a message.
  fi
  compared=''
  if has_flag -S --staged; then
    compared=--cached
  fi
  if ! has_flag -k --keep-index; then
    compared="$compared HEAD"
  fi
  list_changed_operands "$compared"

  if has_flag -a --all; then
    ask_git "ls-files --others --full-name -- ${operands:-:/}"
  elif has_flag -u --include-untracked; then
    ask_git "ls-files --others --full-name --exclude-standard -- ${operands:-:/}"
  fi
}

# Lists what git is certain to write, which is nothing for a verb that cannot tell beforehand.
list_planned_writes() {
  case $verb:$stash_action in
    clean:) plan_clean ;;
    rm:) dry_run --no-quiet | sed -n "s/^rm '\(.*\)'$/\1/p" ;;
    mv:) dry_run | awk 'sub(/^Renaming /, "") { sub(/ to /, "\n"); print }' ;;
    apply:) plan_apply ;;
    reset:) plan_reset ;;
    restore:) plan_restore ;;
    checkout: | switch:) plan_checkout ;;
    stash: | stash:push | stash:save) plan_stash_push ;;
    stash:pop | stash:apply)
      ask_git "stash show --name-only --no-renames --ignore-submodules --include-untracked $operands"
      ;;
  esac
}

# Succeeds if the verb lists all its writes beforehand, so that it needs no snapshot.
plan_is_complete() {
  case $verb in
    clean | rm | mv | apply) return 0 ;;
    *) return 1 ;;
  esac
}

# Exits with a refusal if git is certain to write a refused path.
stop_if_planned_write_is_refused() {
  list_planned_writes >"$tmp/planned"
  # A new name is tried now only if no check follows the run.
  new_names=allow
  if plan_is_complete; then
    new_names=probe
  fi
  if find_refused_path "$new_names" <"$tmp/planned"; then
    exit_with_refusal 'it was stopped before it changed anything'
  fi
}

# ---- Taking the snapshot and running git ----

# Lists HEAD and the files of an operation in progress that are in the directory $1.
list_state_files() (
  cd "$1" || exit
  ls -d HEAD [CMOR]*_HEAD MERGE_[AMR]* AUTO_MERGE SQUASH_MSG BISECT_* rebase-* sequencer 2>/dev/null
)

# Lists the branch that is checked out and the branch that is being rebased.
list_current_branches() {
  git_at_top symbolic-ref -q HEAD
  cat "$git_dir"/rebase-*/head-name 2>/dev/null
}

# Records HEAD, any operation in progress, the index, the refs and the work tree, and fails if git cannot do so.
take_snapshot() {
  mkdir "$tmp/old-state" "$tmp/snapshot-objects"
  for name in $(list_state_files "$git_dir"); do
    cp -pR "$git_dir/$name" "$tmp/old-state/"
  done
  if cp -p "$index_file" "$tmp/old-index" 2>/dev/null; then
    cp -p "$index_file" "$tmp/snapshot-index"
  fi
  cp -p "$common_dir/logs/refs/stash" "$tmp/old-stashes" 2>/dev/null
  git_at_top for-each-ref --format='%(refname) %(objectname)' refs/heads refs/stash refs/bisect >"$tmp/old-refs"
  git_at_top ls-files --stage >"$tmp/old-entries"
  old_branches=$(list_current_branches)
  old_head=$(git_at_top rev-parse -q --verify HEAD || git_at_top hash-object -t tree /dev/null)

  git_on_snapshot add --all --ignore-errors
  old_tree=$(git_on_snapshot write-tree) || return 1
  git_on_snapshot diff-tree -r --name-only "$old_head" "$old_tree" >"$tmp/dirty"
  list_changes "$old_head" >"$tmp/edited"

  # A name such as HEAD~1 may mean another commit once git has run.
  if [ -n "$revision" ]; then
    revision=$(git_at_top rev-parse "$revision")
  fi
}

# Runs the caller's command, and outlives a Ctrl-C so that the checks still follow.
run_git() {
  trap : INT
  GIT_TRACE2_EVENT=$tmp/trace "$real_git" "$@"
  git_status=$?
  trap - INT
}

# ---- Finding out whether a write was refused ----

# Lists what the step at which a rebase or a pull failed was about to write.
list_unfinished_rebase() {
  commit=$(awk 'END { print $2 }' "$git_dir/rebase-merge/done" 2>/dev/null)
  if has_flag --abort; then
    list_changes "$(cat "$git_dir"/rebase-*/orig-head 2>/dev/null)"
  elif [ -n "$commit" ]; then
    list_changes "$commit^" "$commit"
  elif [ -e "$git_dir/rebase-merge/onto" ]; then
    list_changes HEAD "$(cat "$git_dir/rebase-merge/onto")"
  elif [ "$verb" = pull ]; then
    list_changes HEAD...FETCH_HEAD
  else
    list_changes HEAD "$(revision_or_upstream)"
  fi
}

# Prints the revision that a merge or a rebase aims at.
revision_or_upstream() {
  if [ -n "$revision" ]; then
    printf '%s\n' "$revision"
  else
    echo '@{upstream}'
  fi
}

# Lists what git was about to write when it failed, which the index does not tell because git writes that last.
list_unfinished_writes() {
  if [ -e "$git_dir/rebase-merge/autostash" ] || [ -e "$git_dir/MERGE_AUTOSTASH" ] || has_flag --abort --skip; then
    list_changes HEAD
  fi
  case $verb in
    am)
      if git_at_top apply --cached --check "$git_dir/rebase-apply/patch"; then
        list_patched_paths git_at_top apply "$git_dir/rebase-apply/patch"
      fi
      ;;
    cherry-pick | revert)
      commit=$(awk '{ print $2; exit }' "$git_dir/sequencer/todo" 2>/dev/null)
      commit=${commit:-$revision}
      list_changes "$commit^" "$commit"
      ;;
    merge) list_changes "HEAD...$(revision_or_upstream)" ;;
    rebase | pull) list_unfinished_rebase ;;
    bisect) list_changes HEAD BISECT_EXPECTED_REV ;;
    checkout | switch | reset)
      target=$revision
      # A word that names no revision may name a remote's branch.
      if [ -n "$operands" ]; then
        target=$(ask_git "for-each-ref --count=1 --format='%(refname)' 'refs/remotes/*/'${operands# }")
      fi
      list_changes HEAD "$target"
      ;;
  esac
}

# Writes the lists that tell what git did and meant to do: reindexed, intended, added, vanished and stale.
compare_with_snapshot() {
  # An entry that is in only one of the two indexes has changed. Mode 160000 marks a submodule.
  git_at_top ls-files --stage | sort - "$tmp/old-entries" | uniq -u |
    grep -v '^160000' | cut -f2- | sort -u >"$tmp/reindexed"

  # A merge conflict explains a failure by itself.
  if [ "$git_status" != 0 ] && [ -z "$(git_at_top ls-files --unmerged)" ]; then
    list_unfinished_writes
    cat "$tmp/planned"
  fi >"$tmp/intended"

  # On Linux a new protected name can be created, and Cordon takes it away a moment later.
  list_changes --cached --diff-filter=A "$old_head" | keep_listed_in "$tmp/reindexed" >"$tmp/added"
  if [ -s "$tmp/added" ]; then
    sleep 0.1
  fi
  list_changes --diff-filter=D | keep_listed_in "$tmp/added" >"$tmp/vanished"

  {
    list_changes
    list_changes --cached --diff-filter=D "$old_head"
    list_changes --diff-filter=D "$old_head" HEAD
  } | keep_listed_in "$tmp/reindexed" >"$tmp/stale"
}

# Succeeds if git changed the index or a file, created a file that it meant to, or began or ended an operation.
git_wrote_something() {
  if [ -s "$tmp/reindexed" ] || git_on_snapshot diff --name-only --no-renames | is_not_empty; then
    return 0
  fi
  if git_on_snapshot ls-files --others | keep_listed_in "$tmp/intended" | is_not_empty; then
    return 0
  fi
  # git sets ORIG_HEAD even when it gets no further.
  [ "$(list_state_files "$git_dir" | grep -v ORIG)" != "$(list_state_files "$tmp/old-state" | grep -v ORIG)" ]
}

# Succeeds if git failed before it came to the files, or if local changes can explain the failure.
failed_for_another_reason() {
  if ! grep -qs '"unpack_trees"' "$tmp/trace"; then
    return 0
  fi
  if keep_listed_in "$tmp/dirty" <"$tmp/intended" | is_not_empty; then
    return 0
  fi
  # The other verbs can also fail over an edit to a file that they would not write.
  [ "$verb" != switch ] && [ "$verb" != checkout ] && [ -s "$tmp/edited" ]
}

# Succeeds, with refused_path and grant set, if a refused write kept git from finishing its work.
write_was_refused() {
  compare_with_snapshot
  # Either git changed an index entry and could not make its file match,
  if find_refused_path allow <"$tmp/stale" || find_refused_path refuse <"$tmp/vanished"; then
    return 0
  fi
  # or it gave up at a path that it may not write.
  if ! find_refused_path probe <"$tmp/intended"; then
    return 1
  fi
  git_wrote_something || ! failed_for_another_reason
}

# ---- Putting back ----

# Succeeds if the path $1 looks as git would leave it, because anything else is the human's work.
looks_written_by_git() {
  file=$top/$1
  if [ -L "$file" ] || [ ! -e "$file" ]; then
    return 0
  fi
  # shellcheck disable=SC3013 # The sh of both Linux and macOS has -nt.
  if [ -d "$file" ] || [ "$tmp/old-refs" -nt "$file" ]; then
    return 1
  fi
  if [ ! -f "$file" ] || grep -qxF -e "$1" "$tmp/conflicts"; then
    return 0
  fi
  # Apart from conflicts, git writes only content that the repository holds.
  git_at_top cat-file -e "$(git_at_top hash-object -- "$1")"
}

# Lists the paths that git meant to change and that look written by git.
list_files_to_put_back() {
  git_at_top ls-files --unmerged | cut -f2- >"$tmp/conflicts"
  list_changes "$old_head" HEAD | sort -u - "$tmp/reindexed" "$tmp/intended" "$tmp/planned" "$tmp/edited" |
    while IFS= read -r path; do
      if looks_written_by_git "$path"; then
        printf '%s\n' "$path"
      fi
    done
}

# Puts back the files that git wrote, and fails if one of them changes meanwhile or cannot be written.
put_back_files() {
  list_files_to_put_back | git_on_snapshot update-index --add --remove --replace --stdin
  # The two trees differ only in the listed files, so a two-way read-tree touches no others.
  git_on_snapshot read-tree -m -u "$(git_on_snapshot write-tree)" "$old_tree"
}

# Lists the refs that git may have moved, created or deleted.
list_refs_to_put_back() {
  printf '%s\n' "$old_branches"
  list_current_branches
  echo refs/stash
  git_at_top for-each-ref --format='%(refname)' refs/bisect
  grep -o '^refs/bisect/[^ ]*' "$tmp/old-refs"
}

# Puts back the branches that git worked on, the stashes and the marks of a bisection.
put_back_refs() {
  # A rebase without a branch records the words "detached HEAD" in place of a ref.
  refs=$(list_refs_to_put_back | grep '^refs/')
  for ref in $refs; do
    old_value=$(awk -v ref="$ref" '$1 == ref { print $2 }' "$tmp/old-refs")
    if [ -n "$old_value" ]; then
      git_at_top update-ref -m 'cordon: put back' "$ref" "$old_value"
    else
      git_at_top update-ref -d "$ref"
    fi
  done
  if [ -e "$tmp/old-stashes" ]; then
    cp "$tmp/old-stashes" "$common_dir/logs/refs/stash"
  fi
}

# Puts back HEAD and the files of an operation in progress.
put_back_state_files() {
  for name in $(list_state_files "$git_dir"); do
    if [ "$name" != HEAD ]; then
      rm -rf "${git_dir:?}/$name"
    fi
  done
  cp -R "$tmp/old-state/." "$git_dir/"
}

# Puts back the index in one step, and has git note the new times of the files.
put_back_index() {
  if [ ! -e "$tmp/old-index" ]; then
    rm -f "$index_file"
  elif cp -p "$tmp/old-index" "$index_file.cordon"; then
    mv "$index_file.cordon" "$index_file"
  fi
  git_at_top update-index -q --refresh >/dev/null
}

# Puts back all that the snapshot holds, and exits with a refusal.
put_back_and_exit() {
  outcome='what it had changed was put back'
  if ! put_back_files; then
    outcome='it was left half done: see git status'
  fi
  put_back_refs
  put_back_state_files
  put_back_index
  exit_with_refusal "$outcome"
}

# ---- Guarding the hooks ----

# Succeeds if a file that git may not write has edits that are not staged.
has_refused_edits() {
  unstaged=$(ask_git diff --name-only --no-renames --ignore-submodules)
  if [ -z "$unstaged" ]; then
    return 1
  fi
  top=$(ask_git rev-parse --show-toplevel)
  printf '%s\n' "$unstaged" | find_refused_path allow
}

# Runs a command whose hooks may set all such edits aside, as pre-commit does, and would then fail to bring them back.
# git puts its own directory first on their PATH, so it gets one without a git in it, and they find this script.
run_with_guarded_hooks() {
  if ! has_refused_edits || ! create_tmp; then
    exec "$real_git" "$@"
  fi
  ln -s "$("$real_git" --exec-path)"/git-* "$tmp/" || exit
  trap : INT
  GIT_EXEC_PATH=$tmp "$real_git" "$@"
  exit
}

# ---- The steps ----

# Runs one git command so that a refused write does not leave it half done.
main() {
  find_real_git
  find_verb "$@"
  if [ -z "${CORDON_GIT_GUARDED-}" ] && { [ "$verb" = commit ] || [ "$verb" = push ]; }; then
    quote_git_options "$@"
    run_with_guarded_hooks "$@"
  fi
  if [ -n "${CORDON_GIT_GUARDED-}" ] || ! is_guarded_verb; then
    exec "$real_git" "$@"
  fi

  sort_arguments "$@"
  if ! needs_guard || ! create_tmp; then
    exec "$real_git" "$@"
  fi
  export CORDON_GIT_GUARDED=1 # A git that this one starts, as from a hook, is not guarded again.
  locate_repository

  stop_if_planned_write_is_refused
  if plan_is_complete || ! take_snapshot; then
    rm -rf "$tmp"
    exec "$real_git" "$@"
  fi

  run_git "$@"
  if write_was_refused; then
    put_back_and_exit
  fi
  exit "$git_status"
}

main "$@"
