/* load: files */
syscall::mmap:entry
{
	self->sum = arg0 + 3 * arg1 + 5 * arg2 + 7 * arg3 + 11 * arg4 + 13 * arg5;
}

syscall::mmap:return
{
	@[self->sum == uregs[R_SYSARG0] + 3 * uregs[R_SYSARG1] + 5 * uregs[R_SYSARG2] +
	  7 * uregs[R_SYSARG3] + 11 * uregs[R_SYSARG4] + 13 * uregs[R_SYSARG5] ? "same" : "changed"] = count();
}

END { printa("%s\n", @); }
/* stdout:
same
*/
