"""Calls Onceward's SQL through the application's driver, in its database's dialect."""
