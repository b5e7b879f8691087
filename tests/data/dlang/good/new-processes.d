/* load: family */
proc:::exec-success { printf("%s, child of the target: %d\n", curpsinfo->pr_psargs, ppid == $target); }
proc:::exec { @[probename, args[0]] = count(); }
proc:::exec-failure { @[probename, args[0] == ENOENT ? "absent" : "?"] = count(); }
proc:::create { @[probename, args[0]->pr_ppid == pid ? "child" : "?"] = count(); }
proc:::start, proc:::lwp-create, proc:::lwp-start, proc:::lwp-exit { @[probename, "-"] = count(); }
proc::proc_exit:exit { @[probename, args[0] == CLD_KILLED ? "killed" : "exited"] = count(); }
END { printa("%@d %s %s\n", @); }
/* stdout:
true child 0, child of the target: 1
true child 1, child of the target: 1
true child 2, child of the target: 1
1 exit killed
3 exec /bin/true
3 exec /no/such/program
3 exec-failure absent
4 create child
4 exit exited
4 start -
5 lwp-create -
5 lwp-start -
6 lwp-exit -
*/
