"""The commands. Each is a function that returns a typed result and prints nothing."""
