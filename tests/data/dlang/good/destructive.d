/* load: files */
#pragma D option destructive

BEGIN { system("echo %s %d", "a command", 1); }
syscall::write:entry { printf("one write\n"); raise(SIGKILL); }
proc:::exit { printf("killed: %d\n", args[0] == CLD_KILLED); }
/* stdout:
a command 1
one write
killed: 1
*/
