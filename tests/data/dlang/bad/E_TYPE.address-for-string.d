syscall::open:entry { trace(strlen(arg0)); }
/* error: 1:36: this is of type long, where a string is needed; copyinstr() reads one */
