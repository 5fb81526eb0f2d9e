set -l verbs status allow deny revoke why profile log learn diff apply discard undo trust untaint accept exec dashboard help
set -l profiles default strict readonly review
set -l addons +{auto,guarded,ssh,gpg,private-home,browser,debug,process-control,docker,gpu,no-push,offline,open-network}

complete -c cordon -n __fish_use_subcommand -xa "$verbs check import run headless session policy doctor mcp mcp-wrap setup"
complete -c cordon -n '__fish_prev_arg_in allow deny why revoke' -xa 'read write net socket env tool secret'
complete -c cordon -n '__fish_prev_arg_in session' -xa 'list stop prune'
complete -c cordon -n '__fish_prev_arg_in policy' -xa 'check show'
complete -c cordon -n '__fish_prev_arg_in setup' -xa 'claude-code codex gemini opencode pi'
complete -c cordon -n '__fish_seen_subcommand_from profile' -xa "$profiles $addons"
complete -c cordon -n "__fish_seen_subcommand_from $verbs run mcp" -l session -xa '(cordon session list | string match -rv "^No session" | string split -f1 " ")'
complete -c cordon -n "__fish_seen_subcommand_from $verbs doctor" -l json
complete -c cordon -n '__fish_seen_subcommand_from run mcp-wrap show' -l profile -ra "$profiles"
complete -c cordon -n '__fish_seen_subcommand_from allow deny' -l for -x
complete -c cordon -n '__fish_seen_subcommand_from allow' -l once -l save -l file
complete -c cordon -n '__fish_seen_subcommand_from discard' -l all -l list
complete -c cordon -n '__fish_seen_subcommand_from discard' -l restore -x
complete -c cordon -n '__fish_seen_subcommand_from undo' -l list -l dry-run -l exact
complete -c cordon -n '__fish_seen_subcommand_from list' -l all
complete -c cordon -n '__fish_seen_subcommand_from setup' -l remove -l managed -l import -l status-line
complete -c cordon -n '__fish_seen_subcommand_from profile' -l save
