/* load: family */
syscall::execve:entry, syscall::exit_group:entry, syscall::wait4:entry
{
	@calls[execname, probefunc] = count();
}

END { printa("%-12s %-12s %@d\n", @calls); }
/* stdout:
known_load   exit_group   1
true         exit_group   3
known_load   wait4        4
known_load   execve       6
*/
