# shellcheck shell=bash disable=SC2034,SC2154
_tracelight() {
	local cur prev words cword split subwords flags values operands kind='' taken=0
	_init_completion -s -n : || return
	_tracelight_read "${words[@]:1:cword-1}"
	if [[ $kind == command-line ]]; then
		# COMP_WORDS, unlike `words`, is split at each = and :
		local ours rest at=0
		printf -v ours %s "${words[@]:0:taken+1}"
		for ((rest = ${#ours}; rest > 0; at++)); do rest=$((rest - ${#COMP_WORDS[at]})); done
		_command_offset $at
		return
	elif $split; then
		_tracelight_value "$prev" || return
	elif [[ -z $kind && $cur == -* ]]; then
		kind="words ${flags[*]%%:*}"
	elif [[ -z $kind && ${#subwords[@]} != 0 ]]; then
		kind="words ${subwords[*]%%:*}"
	fi

	local name
	case ${kind:=$operands} in
	files) _filedir ;;
	folders) _filedir -d ;;
	traces) _filedir tar.zst ;;
	pids) _pids ;;
	commands) _command_offset "$COMP_CWORD" ;;
	*)
		[[ $kind != hosts ]] || _known_hosts_real -a -- "$cur"
		while read -r name; do
			[[ $name != "$cur"* ]] || COMPREPLY+=("$name")
		done < <(_tracelight_names "$1")
		;;
	esac
}

complete -F _tracelight tracelight
