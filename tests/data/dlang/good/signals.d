/* load: signals */
proc:::signal-send, proc:::signal-discard /args[1]->pr_pid == $target/
{
	@[probename, stringof(args[1]->pr_fname), args[2]] = count();
}

proc:::signal-handle { @[probename, args[1]->si_pid == pid ? "its own" : "?", args[0]] = count(); }
syscall::kill:return { @[probefunc, errno == EINVAL ? "invalid" : "sent", (int)arg0] = count(); }
END { printa("%s %s %d %3@d\n", @); }
/* stdout:
kill invalid -1   1
signal-discard known_load 12   2
signal-send known_load 12   2
signal-handle its own 10   3
signal-send known_load 10   3
kill sent 0   5
*/
