# shellcheck shell=bash
_cordon() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=""
  case $COMP_CWORD:$before in
  1:*)
    choices="status allow deny revoke why profile log learn diff apply discard undo trust untaint accept exec dashboard
      help check import run headless session policy doctor mcp mcp-wrap setup"
    ;;
  2:allow | 2:deny | 2:why | 2:revoke) choices="read write net socket env tool secret" ;;
  2:session) choices="list stop prune" ;;
  2:policy) choices="check show" ;;
  2:setup) choices="claude-code codex gemini opencode pi" ;;
  2:profile | *:--profile)
    choices="default strict readonly review +auto +guarded +ssh +gpg +private-home +browser +debug +process-control +docker +gpu +no-push +offline +open-network"
    ;;
  *:--backend) choices="linux landlock seatbelt" ;;
  *:--session | 3:stop) choices=$(cordon session list 2>/dev/null | awk '!/^No session/ { print $1 }') ;;
  esac
  [[ $word != -* ]] || choices=$(cordon "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z]+')
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _cordon cordon
