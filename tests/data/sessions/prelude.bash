# Runs before each script here, which then runs once with LTTng's `lttng` and once with ours. Each
# folder in $OUT must come out with the same events, and the script must print the same.
set -eu

# The program starts before any session does.
coproc PUPPET { exec "$PROGRAM"; }
read -r _ <&"${PUPPET[0]}"

tell() {
	echo "$@" >&"${PUPPET[1]}"
	read -r _ <&"${PUPPET[0]}"
}

# Print a command's exit status.
status() {
	local status=0
	"$@" >/dev/null 2>&1 || status=$?
	echo "$status $*"
}
