"""The servers, stores and instruments that the trials use."""
