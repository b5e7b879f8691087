# shellcheck shell=sh
# For the <validation> script of a dtracelet, which runs in this folder.

# validate_dtrace PRIVILEGE...
# Succeeds if Tracelight has what stands for these Solaris privileges on Linux, or says why not.
# All three come to CAP_BPF and CAP_PERFMON, since every D script is a BPF program.
validate_dtrace() {
	for privilege; do
		case $privilege in
		dtrace_kernel | dtrace_proc | dtrace_user) ;;
		*)
			echo "validate_dtrace knows dtrace_kernel, dtrace_proc and dtrace_user, not $privilege"
			return 2
			;;
		esac
	done
	[ -z "${TRACELIGHT_KERNEL_OBSTACLE-}" ] && return 0
	echo "$TRACELIGHT_KERNEL_OBSTACLE"
	return 1
}
