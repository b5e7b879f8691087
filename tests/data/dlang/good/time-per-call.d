/* load: sleeps */
BEGIN { is_sleeping = 0; }
syscall::clock_nanosleep:entry { self->start = timestamp; self->on_cpu = vtimestamp; }

sched:::off-cpu /self->start && curlwpsinfo->pr_state == SSLEEP/ { self->left = timestamp; }
sched:::sleep /self->start/ { @["sleep"] = sum(1); }
sched:::wakeup /args[1]->pr_pid == $target && is_sleeping/ { @["wakeup"] = sum(1); }
sched:::on-cpu /self->left/ { self->away = timestamp - self->left; self->left = 0; }

syscall::clock_nanosleep:entry, syscall::clock_nanosleep:return { is_sleeping = probename == "entry"; }

syscall::clock_nanosleep:return
{
	this->elapsed = timestamp - self->start;
	@["at least 50 ms"] = sum(this->elapsed >= 50000000);
	@["not on a CPU while away"] = sum(self->away && vtimestamp - self->on_cpu <= this->elapsed - self->away / 2);
	@["in this century"] = sum(walltimestamp / 1000000000 > 946684800);
	self->start = self->away = 0;
}

END { printa("%s: %@d\n", @); }
/* stdout:
at least 50 ms: 3
in this century: 3
not on a CPU while away: 3
sleep: 3
wakeup: 3
*/
