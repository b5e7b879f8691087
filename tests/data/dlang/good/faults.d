/* load: files */
BEGIN { zero = 0; }
BEGIN { printf("lost with its clause\n"); trace(1 / zero); }
syscall::tuxcall:entry /copyinstr(8) == ""/ { }
syscall::tuxcall:entry { trace(*(int *)16); }
syscall::tuxcall:entry { printf("the next clause runs\n"); }
ERROR { printf("clause %d, action %d, kind %d, address %d\n", arg1, arg2, arg4, arg5); }
/* stdout:
clause 2, action 2, kind 4, address 0
clause 3, action 0, kind 1, address 8
clause 4, action 1, kind 1, address 16
the next clause runs
*/
/* stderr:
tracelight: error on enabled probe ID 2 (ID 1: dtrace:::BEGIN): divide-by-zero in action #2 at line 3
tracelight: error on enabled probe ID 3 (ID 468: syscall::tuxcall:entry): invalid address (0x8) in predicate at line 4
tracelight: error on enabled probe ID 4 (ID 468: syscall::tuxcall:entry): invalid address (0x10) in action #1 at line 5
*/
