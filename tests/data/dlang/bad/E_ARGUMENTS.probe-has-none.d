proc:::exec-success { trace(args[0]); }
/* error: 1:29: proc:::exec-success has no args[0] */
