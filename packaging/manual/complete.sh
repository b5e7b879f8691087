# shellcheck shell=bash disable=SC2034,SC2154
# What bash and zsh share. _tracelight_table sets subwords and flags (NAME:TEXT), values
# (OPTION:KIND) and operands (KIND) for a command.

# Sets `kind` to that of this option's value, if it takes one.
_tracelight_value() {
	local row
	for row in "${values[@]}"; do
		[[ $row == "$1":* ]] && kind=${row#*:} && return
	done
	return 1
}

# From the words before the cursor, sets `kind` to what comes next, or leaves it empty if that is
# an option or operand. Where the rest is another program's command line, `taken` words are ours.
_tracelight_read() {
	local word topic=
	_tracelight_table ''
	for word; do
		if [[ -n $kind ]]; then
			kind=
		elif [[ $word == help && ${#subwords[@]} != 0 ]]; then
			flags=()
		elif [[ $operands == commands && ($word == -- || $word != -*) ]]; then
			[[ $word != -- ]] || taken=$((taken + 1))
			kind=command-line
			return
		elif [[ $word == -* ]]; then
			_tracelight_value "$word"
		elif _tracelight_table "$topic$word"; then
			topic="$topic$word "
		else
			subwords=()
		fi
		taken=$((taken + 1))
	done
}

# The words of a kind that the shells have no completion of their own for.
_tracelight_names() {
	case $kind in
	words\ *) tr ' ' '\n' <<<"${kind#words }" ;;
	hosts) "$1" host list 2>/dev/null | cut -d ' ' -f 1 ;;
	instruments) "$1" instruments list 2>/dev/null | sed '1s/.*/default/' | grep -o '^[^ ]\+' ;;
	esac
}
