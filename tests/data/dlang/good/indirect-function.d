/* load: vectors */
pid$target:libc:strlen:entry /copyinstr(arg0) == "vectors"/ { self->is_ours = 1; }
pid$target:libc:strlen:return /self->is_ours/ { @[probefunc, arg1] = count(); self->is_ours = 0; }
END { printa("%s %d %@d\n", @); }
/* stdout:
40e00000
strlen 7 1
*/
