"""`run`: the commands that a jobs file lists, one after another."""
