"""The alarm process: from outcomes to defects, coverage and the PLC's signals.

Only `process`, `watcher` and `outlets` do I/O. The rest are functions of messages and a time that is passed in.
"""
