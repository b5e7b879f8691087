pid$target:::entry { }
/* error: 1:1: $target is not defined: name a process with -c or -p */
