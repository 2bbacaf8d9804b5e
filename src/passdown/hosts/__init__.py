"""The agent programs. Each has a row in `table`, and a folder with all that is particular to it.

A folder holds `events`, `setup`, `conversation`, `driver` and `transcript`. The module of the same
name here says what each must provide, and holds what the hosts share.
"""
