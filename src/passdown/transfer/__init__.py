"""The transfer test: does work survive the step to a fresh session, and if not, why?"""
