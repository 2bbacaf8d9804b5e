"""The rules that recognise secrets.

Each pattern is compiled only for text that holds one of its hints, and none rescans a long run.
"""
