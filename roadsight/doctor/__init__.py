"""Check a machine and a back end, and write a report that a user can send."""
