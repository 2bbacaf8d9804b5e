"""`passdown demo`, and the scripted agent that it runs."""
