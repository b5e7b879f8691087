/* load: calls */
pid$target:a.out:_ZN4shop*:entry { printf("%*s%s(%d)\n", ustackdepth, "", probefunc, arg0); }
pid$target:known_load:*price:return { printf("%*s= %d\n", ustackdepth, "", arg1); }
pid$target::add_*:return { printf("%*s%s`%s = %d\n", ustackdepth, "", probemod, probefunc, arg1); }
pid$target::add_eight:entry { printf("%d %d %d %d\n", arg0, arg5, arg7, uregs[R_RSI]); }
pid$target:libc:syscall:entry { printf("%s %d\n", probemod, arg1); }
/* stdout:
1 6 8 2
 known_load`add_eight = 36
  _ZN4shop5priceEl(1)
  = 10
  _ZN4shop5priceEl(2)
  = 20
  _ZN4shop5priceEl(3)
  = 30
 known_load`add_prices = 60
libc.so.6 60
*/
