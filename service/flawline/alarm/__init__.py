"""The alarm process: from outcomes to defects, coverage and the PLC's signals.

Only `process`, `config_watcher` and `publisher` do I/O. The rest are functions of messages and a time that is passed
in. `Line` joins the parts. Each part owns its share of the stored `State`: it starts from it, and gives it back.

Positions are millimetres on one endless web, which goes on across rolls and restarts.
"""
