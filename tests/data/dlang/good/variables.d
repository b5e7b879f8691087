/* load: threads 100 */
self int seen[int];
this string word;
string names[int, string];
char narrow;

BEGIN { narrow = 257; last = 0; this->word = "kept"; names[1, "a"] = "one"; names[2, "a"] = "two"; }
BEGIN { last = 1LL << 40; names[2, "a"] = NULL; }
BEGIN { printf("%d %d %s %s [%s]\n", narrow, last, this->word, names[1, "a"], names[2, "a"]); }

syscall::tuxcall:entry { self->count++; self->seen[arg1 % 2] += 1; total++; }
proc:::lwp-exit /self->count/ { printf("%d %d %d\n", self->count, self->seen[0], self->seen[2]); }
END { printf("%d [%s]\n", total, this->word); }
/* stdout:
1 1099511627776 kept one []
100 50 0
100 50 0
100 50 0
100 50 0
400 []
*/
