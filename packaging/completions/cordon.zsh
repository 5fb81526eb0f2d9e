#compdef cordon

if [[ $PREFIX == -* && $CURRENT -gt 2 ]]; then
  compadd -- ${(f)"$(cordon $words[2] --help 2>/dev/null | grep -oE -- '--[a-z]+')"}
  return
fi
case $CURRENT:$words[CURRENT-1] in
2:*)
  compadd status allow deny revoke why profile log learn diff apply discard undo trust untaint accept exec dashboard \
    help check import run headless session policy doctor mcp mcp-wrap setup
  ;;
3:(allow|deny|why|revoke)) compadd read write net socket env tool secret ;;
3:session) compadd list stop prune ;;
3:policy) compadd check show ;;
3:setup) compadd claude-code codex gemini opencode pi ;;
3:profile | *:--profile)
  compadd default strict readonly review +{auto,guarded,ssh,gpg,private-home,browser,debug,process-control,docker,gpu,no-push,offline,open-network}
  ;;
*:--backend) compadd linux landlock seatbelt ;;
*:--session | 4:stop) compadd ${(f)"$(cordon session list 2>/dev/null | awk '!/^No session/ { print $1 }')"} ;;
*:--) _command_names ;;
*) _files ;;
esac
