/* load: files */
collector$target:::ustack { printf("idle\n"); }
syscall::write:return { raise(29); writes++; }
proc:::exit { printf("%d writes, killed: %d\n", writes, args[0] == CLD_KILLED); }
/* stdout:
11 writes, killed: 0
*/
