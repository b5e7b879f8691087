/* load: files */
#pragma D option bufpolicy=ring
#pragma D option bufsize=24

syscall::write:entry { printf("wrote %d\n", arg2); }
/* stdout:
wrote 10
wrote 1
*/
