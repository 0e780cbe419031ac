"""The Onceward that a worker takes its calls from: a remote one, or a child process."""
