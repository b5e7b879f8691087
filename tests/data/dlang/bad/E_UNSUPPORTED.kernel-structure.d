BEGIN { trace(curthread->t_pri); }
/* error: 1:26: the members of struct task_struct are not declared */
