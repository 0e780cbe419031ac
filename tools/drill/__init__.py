"""The crash drill. It uses only Onceward's commands and routes, and shares no code with it."""
