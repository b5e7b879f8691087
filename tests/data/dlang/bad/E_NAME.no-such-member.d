BEGIN { trace(curpsinfo->pr_zoneid); }
/* error: 1:26: psinfo_t has no member pr_zoneid, only pr_pid */
