_tracelight() {
	local -a subwords flags values names
	local operands kind= taken=0
	_tracelight_read "${(@)words[2,CURRENT-1]}"
	if [[ $kind == command-line ]]; then
		compset -n $((taken + 2))
		_normal
		return
	elif [[ -z $kind && $PREFIX == --*=* ]]; then
		_tracelight_value "${PREFIX%%=*}" && compset -P 1 '*=' || return
	elif [[ -z $kind && $PREFIX == -* ]]; then
		_describe option flags
		return
	elif [[ -z $kind && $#subwords != 0 ]]; then
		_describe command subwords
		return
	fi

	case ${kind:=$operands} in
	files) _files ;;
	folders) _files -/ ;;
	traces) _files -g '*.tar.zst' ;;
	pids) _pids ;;
	commands) _command_names -e ;;
	*)
		[[ $kind != hosts ]] || _hosts
		names=(${(f)"$(_tracelight_names $words[1])"})
		compadd -a names
		;;
	esac
}

_tracelight "$@"
