/* load: calls apples */
shop$target:::sale-made { printf("%s %d %d %s\n", probename, arg0, args[1], copyinstr(arg2)); }
shop*::: { @[probefunc] = count(); }
sdt:sched::sched_process_exit { printf("%s %d\n", args[0], args[2] == 139 - curlwpsinfo->pr_pri); }
END { printa("%s %@d\n", @); }
/* stdout:
sale-made 1 -1 apples
sale-made 2 -2 apples
sale-made 3 -3 apples
known_load 1
_ZN4shop5priceEl 3
*/
