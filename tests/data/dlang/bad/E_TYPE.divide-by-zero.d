BEGIN { trace(pid / 0); }
/* error: 1:19: this divides by zero */
