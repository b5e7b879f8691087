/* load: files */
struct record { int number; short pair[2]; char name[8]; };

syscall::openat:entry { self->path = arg1; }
syscall::openat:return /errno && basename(copyinstr(self->path)) == "file"/
{
	printf("%s %s: %d %d\n", probefunc, copyinstr(self->path), arg0, errno == ENOENT);
}

syscall::read:entry, syscall::write:entry /arg2 == 64 || arg2 == 1/
{
	printf("%s %s\n", probefunc, strtok(fds[arg0].fi_pathname, "["));
}

syscall::write:entry /arg2 == 10/
{
	this->text = (char *)copyin(arg1, 5);
	this->text[3] = '\0';
	printf("%s %s %s\n", stringof(this->text), copyinstr(arg1, 6), fds[99].fi_pathname);
}

syscall::tuxcall:entry
{
	this->r = (struct record *)copyin(arg0, arg1);
	printf("%d %d %s %d %d\n", this->r->number, this->r->pair[1], this->r->name, arg4, args[5]);
	printf("%s:%s:%s:%s %s\n", probeprov, probemod, probefunc, probename, execname);
	printf("%d %d %d %d\n", pid == $target, tid == pid, ppid == $pid, uid == $uid);
}
/* stdout:
write /dev/null
GET GET /i <none>
read /dev/zero
openat /no/such/file: -1 1
write pipe:
-7 2 seven 5 6
syscall::tuxcall:entry known_load
1 1 1 1
*/
