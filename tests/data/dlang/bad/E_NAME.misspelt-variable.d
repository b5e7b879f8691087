BEGIN { trace("é"); trace(execnam); }
/* error: 1:27: execnam is never declared or assigned; near names: execname */
