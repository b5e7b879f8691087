/* load: threads 1000 */
syscall::tuxcall:entry
{
	@count[arg0 % 2 ? "odd" : "even", (int)arg0] = count();
	@sum = sum(arg1);
	@min[arg0] = min(arg1 - 5 * arg0);
	@max[arg0] = max(-arg1 - arg0);
	@avg[arg0] = avg(arg1 + arg0);
}

END { printa("thread %d: %@d %@d %@d\n", @min, @max, @avg); }
/* stdout:
thread 3: -15 -3 502
thread 2: -10 -2 501
thread 1: -5 -1 500
thread 0: 0 0 499

  even                                                      0             1000
  even                                                      2             1000
  odd                                                       1             1000
  odd                                                       3             1000
          1998000
*/
