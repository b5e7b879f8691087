syscall::raed:entry { }
/* error: 1:1: probe description syscall::raed:entry does not match any probes */
