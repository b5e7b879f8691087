BEGIN { trace(1.5); }
/* error: 1:15: D has no floating-point numbers */
